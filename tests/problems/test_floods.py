"""Flooding and the spanning tree: the handouts' figures, scopes, and parts without a root."""

import pytest

from partita.engine.figures import Edge
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.problems import find
from partita.problems.routing.run import read_run
from partita.runner.trial import Trial
from tests.problems.test_routing import SQUARE, costs, run, shipped
from tests.support import trial


def audiences(history):
    return [sorted(packet.deliveries) for packet in read_run(history).traffic.packets.values()]


@pytest.mark.parametrize(("name", "cost"), [("flooding", 5), ("spanning-tree", 3)])
def test_the_square_costs_what_the_formula_says(name, cost):
    history, formula = shipped(f"{name}-square"), find(name).formula
    assert set(costs(history)) == {cost} == {formula.total(history.scenario)}


def test_each_ttl_stays_within_its_scope():
    assert audiences(shipped("flooding-scopes")) == [list(range(1, n + 2)) for n in range(6)]


def test_a_limited_broadcast_stays_and_a_directed_one_travels():
    assert audiences(shipped("flooding-broadcasts")) == [[1, 3, 4], [2, 5, 6]]


def test_a_spent_copy_may_win_the_race():
    """Node 3 is one hop away, but first hears from node 2, with no TTL left for node 4."""
    history, judgement = run(
        trial(
            algorithm="flooding",
            topology="1-2, 2-3, 1-3, 3-4",
            workload={"senders": [1], "members": [3, 4], "changes": [], "scopes": [2]},
            faults=[{"at": 0, "delay": "45ms", "link": [1, 3]}],
        )
    )
    assert (judgement.verdict, audiences(history)) == ("pass", [[3]] * 3)


def test_a_scope_is_a_ttl_or_a_broadcast():
    with pytest.raises(InputError, match="other than limited or directed"):
        trial(algorithm="flooding", workload={"scopes": ["site"]})


def test_the_tree_takes_two_messages_a_link_and_is_drawn():
    history = shipped("spanning-tree-square")
    assert sum(map(len, read_run(history).traffic.control.values())) == 8
    edges = [e for e in find("spanning-tree").illustrate(history) if isinstance(e, Edge)]
    assert sorted(edge.node for edge in edges if edge.text == "parent") == [2, 3, 4]


def test_a_part_that_is_cut_off_from_the_root_is_owed_nothing():
    chosen = trial(
        algorithm="spanning-tree",
        topology="1-2, 2-3",
        workload={"senders": [2], "members": [1, 3]},
        faults=[{"at": 0, "cut": "1-2"}],
    )
    assert run(chosen)[1].verdict == "pass"


@pytest.mark.parametrize("algorithm", ["flooding", "spanning-tree"])
@pytest.mark.parametrize(
    "fault",
    [
        {"crash": 2},
        {"crash": 1, "for": "300ms"},
        {"pause": 2, "for": "1s"},
        {"partition": [[1, 2]], "for": "1s"},
        {"cut": [1, 2]},
    ],
)
def test_the_references_outlast_ordinary_faults(algorithm, fault):
    chosen = trial(algorithm=algorithm, topology=SQUARE, faults=[{"at": "600ms", **fault}])
    assert (judgement := run(chosen)[1]).verdict == "pass", judgement


@pytest.mark.parametrize("algorithm", ["flooding", "spanning-tree", "reverse-path"])
def test_a_packet_sent_at_the_moment_of_a_leave_is_not_owed(algorithm):
    """With an empty tape, no client pauses before its call."""
    workload = {"senders": [1], "members": [3], "changes": [{"leave": [3]}], "overlap": True}
    chosen = trial(algorithm=algorithm, topology="1-2, 2-3", workload=workload | {"interval": 0})
    assert (judgement := run(Trial(chosen.scenario, Schedule(tape={})))[1]).verdict == "pass", (
        judgement
    )
