import json
from math import inf

import pytest

from partita.model.choices import Pace, Schedule
from partita.model.codec import decode, decode_event, encode, encode_event, from_json, to_json
from partita.model.faults import Fault
from partita.model.program import Program
from partita.model.setup import Solution
from partita.model.system import System
from partita.model.trace import Inject, Send


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (
            Send(0.5, 1, 2, 7, "Ping", b"\xff\x00"),
            '{"event": "send", "time": 0.5, "node": 1, "to": 2, "message": 7, "type": "Ping", '
            '"data": "/wA="}',
        ),
        (
            Inject(1.0, Fault("cut", link=(1, 2), rate=0.0)),
            '{"event": "inject", "time": 1.0, "fault": {"kind": "cut", "link": [1, 2]}}',
        ),
    ],
)
def test_an_event_is_stored_with_its_kind_and_without_its_defaults(event, text):
    assert json.dumps(encode_event(event)) == text
    assert decode_event(json.loads(text) | {"body": "an unknown key"}) == event


def test_the_signed_form_of_a_solution_keeps_its_empty_mappings():
    solution = Solution("", "partita.yaml", {}, program=Program(start_timeout_s=float("20")))
    assert encode(solution)["program"] == {"env": {}, "files": {}, "given": {}}


@pytest.mark.parametrize(
    "value",
    [
        System(("/a/compose.yaml",), ("etcd",), client_ports={1: 2379}),
        Schedule(2**70, Pace(10), {"delay {1}>{2}": [0, 3]}),
        Fault("pause", 1, lasts_s=inf),
        Solution("/not-utf-8-\udcff", "a.py", {"a.py": b"", "\udcfe.txt": b"\x80"}),
    ],
)
def test_a_value_survives_both_encodings(value):
    assert from_json(type(value), json.dumps(encode(value))) == value
    assert from_json(type(value), to_json(value)) == value


@pytest.mark.parametrize("data", [{}, [], {"kind": "explode"}, {"kind": "cut", "link": [1]}])
def test_data_of_the_wrong_shape_is_a_value_error(data):
    with pytest.raises(ValueError):
        decode(Fault, data)
