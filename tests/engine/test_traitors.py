"""The `byzantine` fault: how it is written, what it forges, whom it blames and how it is shown."""

import io
import json

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.struct_pb2 import Struct
from google.protobuf.wrappers_pb2 import BytesValue, UInt64Value
from rich.console import Console

from partita.engine.forgery import Forger
from partita.engine.history import History
from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.trace import Drop, Send
from partita.problems import find
from partita.report import diagram
from partita.report.entries import entries
from partita.report.fault_tracker import bands
from partita.testing.cluster import Cluster
from partita.v1.bank.bank_pb2 import Operation
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

GENERALS = "byzantine-generals"


def scenario(*faults, algorithm=GENERALS, **keys):
    faults = [{"at": "0s", **fault} for fault in faults]
    return trial(algorithm=algorithm, faults=faults, **keys)


def run(*faults, **keys):
    return simulate(scenario(*faults, **keys), read_solution(find(GENERALS).reference))


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"byzantine": 3}, "byzantine 3 equivocate"),
        ({"byzantine": 3, "strategy": "Lie", "for": "2s"}, "byzantine 3 lie for 2s"),
        ({"byzantine": {"node": 3, "strategy": "silent"}}, "byzantine 3 silent"),
        ({"byzantine": {"node": 3}, "strategy": ["lie", "honest"]}, "byzantine 3 lie,honest"),
    ],
)
def test_each_form_is_read_and_written_back(fault, said):
    plan = scenario(fault).scenario
    assert str(plan.faults[0].fault) == said
    assert parse_scenario(scenario_data(plan), find) == plan


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"byzantine": 9}, "there is no node 9"),
        ({"byzantine": [2, 3]}, "an entry of its own"),
        ({"byzantine": 3, "strategy": "silnt"}, "Did you mean silent?"),
        ({"byzantine": 3, "strategy": []}, "one or more of"),
        ({"byzantine": {"node": 3, "strategy": "lie"}, "strategy": "lie"}, "given twice"),
        ({"crash": 3, "strategy": "lie"}, "strategy goes with byzantine"),
    ],
)
def test_a_mistake_is_named(fault, complaint):
    with pytest.raises(InputError, match=complaint):
        scenario(fault)


def test_the_model_counts_traitors():
    def departures(algorithm, *nodes):
        plan = scenario(*({"byzantine": node} for node in nodes), algorithm=algorithm).scenario
        return find(algorithm).model.departures(plan)

    assert departures(GENERALS, 2, 2) == departures("active-replication", 2, 3) == []
    assert departures(GENERALS, 2, 3) == ["too many traitors"]
    assert departures("lcr", 2) == ["byzantine"]


def lie(message, *forgeable):
    class Peers:
        peer_messages = {"It": type(message)}  # noqa: RUF012

    return message.FromString(Forger(Peers, forgeable).forge("It", message.SerializeToString()))


def test_a_lie_changes_each_kind_of_value_and_nothing_else():
    def file(name, dependency, number, label):
        extension = [FieldDescriptorProto(number=number, label=label)]
        return FileDescriptorProto(name=name, public_dependency=dependency, extension=extension)

    assert lie(file("a", [1, 5], 7, 1)) == file("a?", [2, 6], 8, 2)
    assert lie(file("a", [1], 7, 3), "It.extension") == file("a", [1], 8, 1)
    assert lie(UInt64Value(value=2**64 - 1)).value == 2**64 - 2
    assert lie(BytesValue()).value == b"?"
    (told := Struct()).update({"yes": True, "share": 0.5})
    assert dict(lie(told)) == {"yes": False, "share": 1.5}
    with pytest.raises(ValueError, match=r"It\.nmae"):
        lie(told, "It.nmae")


def test_a_random_traitor_follows_the_seed_and_makes_every_move():
    def deeds(seed):
        outcome = run({"byzantine": 2, "strategy": "random"}, nodes=7, seed=seed)
        withheld = {drop.message for drop in of_kind(outcome, Drop)}
        sends = of_kind(outcome, Send, node=2)
        return [(send.meant is not None, send.message in withheld) for send in sends]

    assert deeds(1) == deeds(1) != deeds(2)
    assert set(deeds(1)) == {(False, False), (True, False), (False, True)}


def test_an_exception_counts_only_if_the_model_allows_the_treason():
    marker = "        self.heard[tuple(message.path)] ="
    trusting = reference_with(GENERALS, {marker: f"        assert message.attack\n{marker}"})

    def outcome(**keys):
        return simulate(scenario({"byzantine": 3, "strategy": "lie"}, **keys), trusting)

    assert properties(outcome(nodes=4)) == ["exception"]
    excused = outcome(nodes=3).judgement
    assert excused.verdict == "inconclusive" and "AssertionError" in excused.reason
    assert properties(outcome(nodes=3, expect={"violates": "exception"})) == ["exception"]


def test_reports_show_what_went_out_and_what_was_meant():
    outcome = run({"byzantine": 1, "strategy": ["lie", "silent", "honest"], "for": "1s"}, nodes=4)
    algorithm, events = find(GENERALS), outcome.events
    console = Console(file=(drawn := io.StringIO()), width=400)
    console.print(*diagram.draw(algorithm, [1, 2, 3, 4], events, (), 400, to_the_end=True))
    assert "attack: false} forged from {attack: true} ──▶ 2" in drawn.getvalue()
    assert "(withheld)" in drawn.getvalue()
    listed = list(entries(algorithm, events, range(len(events))))
    send, deliver = (each for each in listed if each.label.startswith("forged "))
    assert str(deliver) == "gets forged Relay{path: [1], attack: false} from node 1"
    assert json.loads(send.detail)["before forging"] == {"attack": True}
    (band,) = bands(History(outcome.trial.scenario, events))
    assert (events[band.start].time, events[band.stop].time) == (0, 1)


def test_a_test_can_make_traitors():
    with Cluster() as cluster:
        cluster.start("active-replication", nodes=3)
        cluster.byzantine(2, "lie")
        assert cluster.call(1, "Execute", Operation(id="a", kind="OPEN", amount=5)).balance == 5
        cluster.byzantine(3, "lie")
        assert cluster.call(1, "Execute", Operation(id="b")).balance == 6
        assert [each.property for each in cluster.violations()] == ["right-answer"]
        with pytest.raises(InputError, match="unknown strategy"):
            cluster.byzantine(3, "fib")
