"""Triggers that count from a time on, at any node, and aim at the nodes of their step."""

import pytest

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.trace import Inject, Report, Send
from partita.problems import find
from partita.v1.store.raft_pb2 import Leader
from tests.simulator import simulate
from tests.support import of_kind, trial


def raft(*faults):
    planned = trial(algorithm="raft", nodes=3, duration="3s", faults=list(faults))
    return simulate(planned, read_solution(find("raft").reference))


def test_self_is_whichever_node_takes_the_step_after_that_time():
    after = {"node": "any", "sends": "AppendEntries", "from": "1.5s"}
    outcome = raft({"after": after, "partition": [["self"]], "for": "1s"})
    (split,) = of_kind(outcome, Inject)
    reports = [e for e in of_kind(outcome, Report, type="Leader") if e.time < split.time]
    assert split.fault.groups == ((Leader.FromString(reports[-1].data).id,),)
    assert 1.5 <= split.time <= 1.6
    assert outcome.judgement.verdict == "pass"


def test_peer_is_the_other_end_and_a_restart_is_a_step():
    outcome = raft(
        {"after": {"node": "any", "sends": "RequestVote"}, "crash": "peer", "for": "1s"},
        {"after": {"node": "any", "completes": "restart"}, "pause": "self", "for": "1s"},
    )
    asked = of_kind(outcome, Send, type="RequestVote")[0].to
    faults = [(e.fault.kind, e.fault.node) for e in of_kind(outcome, Inject)]
    assert faults == [(kind, asked) for kind in ("crash", "restart", "pause", "resume")]


def test_a_fault_with_a_role_is_held_to_the_model():
    crash = {"after": {"node": "any", "sends": "Request"}, "crash": "self"}
    planned = trial(algorithm="ricart-agrawala", faults=[crash])
    algorithm = find("ricart-agrawala")
    outcome = simulate(planned, read_solution(algorithm.reference))
    assert algorithm.model.departures(planned.scenario, outcome.events) == ["crash"]


@pytest.mark.parametrize(
    "fault",
    [
        {"cut": "self-peer"},
        {"cut": "Peer -> 2"},
        {"cut": [3, "self"]},
        {"partition": [["self", "peer"], [3]]},
        {"delay": "1s", "link": ["self", "peer"]},
        {"restart": "PEER"},
    ],
)
def test_roles_are_written_back_as_they_are_read(fault):
    after = {"node": "Any", "receives": "RequestVote", "from": "2s", "count": 2}
    scenario = trial(algorithm="raft", faults=[{"after": after, **fault}]).scenario
    assert scenario.faults[0].fault.has_roles
    assert parse_scenario(scenario_data(scenario), find) == scenario


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"at": "1s", "crash": "self"}, "go with `after`"),
        ({"after": {"node": 1, "returns": "Put"}, "crash": "peer"}, "`sends` or `receives`"),
        ({"after": {"node": 1, "returns": "Put"}, "cut": "self-self"}, "node self is named twice"),
        ({"after": {"node": 1, "completes": "crash"}, "crash": 2}, "restart"),
    ],
)
def test_a_role_that_names_nobody_is_refused(fault, words):
    with pytest.raises(InputError, match=words):
        trial(algorithm="raft", faults=[fault])
