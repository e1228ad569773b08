"""The `knowledge` property, on traces made by hand. Peers 2 to 5 know only node 1."""

from dataclasses import replace

import pytest
from google.protobuf.struct_pb2 import Struct

from partita.engine.history import History
from partita.kit.overlay import _ids, knowledge
from partita.model.trace import Deliver, Invoke, Send
from partita.problems import find
from partita.v1.file_sharing.file_sharing_pb2 import Fetch, Sources
from partita.v1.file_sharing.napster_pb2 import Listing, Lookup
from tests.support import trial

NAPSTER = find("napster")
SCENARIO = trial(algorithm="napster").scenario


def sent(number, node, to, message):
    return Send(0.0, node, to, number, type(message).__name__, message.SerializeToString())


def carried(number, node, to, message):
    return [sent(number, node, to, message), Deliver(0.0, to, number)]


def blamed(*events):
    finding = knowledge(NAPSTER.model, NAPSTER.service, "holders").check(History(SCENARIO, events))
    return finding and events[finding.events[0]].message


ASKED = [*carried(1, 2, 1, Lookup()), *carried(2, 3, 1, Lookup())]


def test_a_node_knows_its_contact_itself_and_who_wrote_to_it():
    assert not blamed(*ASKED, sent(3, 1, 2, Listing()), sent(4, 2, 2, Fetch()))
    assert blamed(*ASKED, sent(3, 1, 4, Listing())) == 3


def test_a_message_teaches_once_it_has_come():
    told, came = carried(3, 1, 2, Listing(holders=[3]))
    assert not blamed(*ASKED, told, came, sent(4, 2, 3, Fetch()))
    assert blamed(*ASKED, told, sent(4, 2, 3, Fetch()), came) == 4


def test_a_call_teaches():
    call = Invoke(0.0, 2, 1, "Download", Sources(holders=[5]).SerializeToString())
    assert not blamed(call, sent(1, 2, 5, Fetch()))


def test_a_number_in_another_field_is_no_id():
    assert blamed(*ASKED, *carried(3, 1, 2, Fetch(offset=3)), sent(4, 2, 3, Fetch())) == 4


@pytest.mark.parametrize("guesser", [1, 2])
def test_a_guess_is_not_made_good_by_sending_it(guesser):
    assert (
        blamed(*ASKED, *carried(3, guesser, 2, Listing(holders=[4])), sent(4, 2, 4, Fetch())) == 4
    )


def test_garbage_teaches_only_its_sender():
    told, came = carried(3, 1, 2, Listing())
    assert blamed(*ASKED, replace(told, data=b"\xff"), came, sent(4, 2, 3, Fetch())) == 4


def test_ids_are_found_at_any_depth():
    nested = Struct()
    nested.update({"a": [{"b": 7}, 8], "c": "9"})
    assert sorted(_ids(nested, ["number_value"])) == [7, 8]
