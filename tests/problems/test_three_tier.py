"""The tiers, what a call costs, and what the checkers say."""

import pytest

from partita.engine.history import History
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Inject, Invoke, Return
from partita.problems import find
from partita.problems.three_tier.operations import Operation, Versions
from partita.problems.three_tier.tiers import tiers_of, topology
from partita.runner.trial import Trial
from partita.v1.three_tier.three_tier_pb2 import Page
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

ALGORITHM = find("three-tier")
REFERENCE = read_solution(ALGORITHM.reference)


def changed(right, wrong):
    return reference_with("three-tier", {right: wrong})


def shipped(name):
    return Trial(read_scenario(shipped_scenarios()[f"three-tier-{name}"], find), Schedule(0))


def test_five_nodes_are_one_interface_two_processors_and_two_servers():
    assert tiers_of([1, 2, 3, 4, 5]) == ((1,), (2, 3), (4, 5))
    assert topology([1, 2, 3]).peers == {1: (2,), 2: (1, 3), 3: (2,)}
    assert all(all(tiers_of(range(size))) for size in range(3, 30))


@pytest.mark.parametrize("kind", ["store", "fetch", "search"])
def test_a_call_to_one_data_node_costs_four(kind):
    workload = {"calls": 1, "kinds": kind, "audit": False}
    judgement = simulate(
        trial(algorithm="three-tier", nodes=4, workload=workload), REFERENCE
    ).judgement
    assert (judgement.verdict, judgement.messages) == ("pass", 4)


def test_a_processing_node_s_crash_costs_one_timeout():
    outcome = simulate(shipped("processing-crash"), REFERENCE)
    assert len(of_kind(outcome, Return)) == len(of_kind(outcome, Invoke)) == 6
    assert of_kind(outcome, Inject) and not properties(outcome)
    measures = ALGORITHM.measure(History(outcome.trial.scenario, outcome.events))
    assert 250 < measures["longest call (ms)"] < 300


def test_the_late_write_undoes_a_newer_one_unless_it_is_known():
    careless = changed("message.number > written.get(origin, 0)", "True")
    assert properties(simulate(shipped("late-write"), careless)) == ["freshness"]


def test_a_read_may_see_any_store_that_no_finished_one_followed():
    def call(at, returned_at=None):
        page = None if returned_at is None else Page()
        return Operation(at, 1, "Store", "", (3,), returned_at=returned_at, page=page)

    replaced, aborted, overlapping, newest, running, future = stores = [
        *(call(0, 1), call(2), call(3, 6), call(4, 5), call(8, 12), call(11, 13))
    ]
    versions, read = Versions(stores), call(7, 10)
    assert versions.finished_before(read) is newest
    assert list(versions.visible_to(read)) == [running, newest, overlapping, aborted]
    assert list(versions.visible_to(call(14, 15))) == [future, running, aborted]
    assert versions.finished_before(aborted) is replaced


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("(-each.text.split()", "(each.text.split()", "(count 1) before"),
        ('in row["text"].split()', 'in row["text"]', "does not have that word"),
        ("else self.servers", "else self.servers[:1]", "did not find the document"),
        ('text=self.disk[url]["text"]', "text='cat cats dog'", "nobody had stored there"),
        ("in rows.documents]", "in [*rows.documents] * 2]", "twice"),
        ("not in self.servers:", "not in self.servers or (server := 4) < 0:", "its URL names"),
        ('error=f"write a URL', 'error="" and f"write a URL', "no error"),
        ("self.send(self.processors[turn % len(self.processors)], ", "self.broadcast(", "limit is"),
    ],
)
def test_a_short_cut_is_named(right, wrong, complaint):
    keys = {"workload": {"calls": 40}, "network": {"delay": "2ms"}}
    outcome = simulate(trial(algorithm="three-tier", **keys), changed(right, wrong))
    assert complaint in " ".join(each.message for each in outcome.judgement.violations)
