"""Models in which nodes crash one at a time."""

from dataclasses import replace
from itertools import islice

import pytest

from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.faults import Fault
from partita.model.trace import Inject, Send
from partita.problems import find
from partita.problems.mutex.problem import LockWorkload
from partita.runner.simulator_worker import SimulatorWorker
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES
from partita.search.strategies.aim import Targets
from tests.support import trial

MODEL = replace(find("bully").model, recovery_s=lambda scenario: 10)
AIMED = {"after": {"node": 2, "sends": "Answer"}, "crash": 2}


def scenario(*faults):
    return trial(algorithm="bully", faults=[{"at": "1s", "crash": 1}, *faults]).scenario


def crashes_at(*times_s):
    return [Inject(time_s, Fault("crash", node)) for node, time_s in enumerate(times_s, 1)]


@pytest.mark.parametrize(("at", "named"), [("10.9s", ["overlapping crashes"]), ("11s", [])])
def test_timed_crashes_that_are_too_close_leave_the_model(at, named):
    assert MODEL.departures(scenario({"at": at, "crash": 2})) == named


def test_only_a_run_shows_whether_a_triggered_crash_is_too_close():
    assert MODEL.departures(scenario(AIMED)) == []
    assert MODEL.departures(scenario(AIMED), crashes_at(1, 12)) == []
    assert MODEL.departures(scenario(AIMED), crashes_at(1, 2)) == ["overlapping crashes"]


def test_a_real_crash_that_comes_a_little_late_stays_inside():
    assert not MODEL.departures(scenario({"at": "11s", "crash": 2}), crashes_at(1.1, 11))


def test_steps_outside_the_window_are_counted_but_not_aimed_at():
    sends = [Send(time_s, 1, 2, time_s, "Token", b"") for time_s in range(1, 6)]
    targets, choices = Targets(sends, (2.5, 4)), Stream("test")
    assert {targets.aim(choices).count for _ in range(30)} == {3, 4}


@pytest.mark.parametrize("stage", ["crashes", "restarts"])
def test_a_search_crashes_several_nodes_and_leaves_time_between_them(stage):
    class SlowClients(LockWorkload):
        @classmethod
        def draw(cls, choices, nodes, pause_s, params):
            return LockWorkload(entries=6, think=pause_s)  # A worker cannot import this class.

    lock = find("central-mutex")
    model = replace(lock.model, tolerates=MODEL.tolerates, recovery_s=lambda scenario: 2)
    generator = TrialGenerator(
        replace(lock, model=model, problem=replace(lock.problem, workload=SlowClients)),
        Stream("test"),
        size=4,
    )
    with SimulatorWorker(lock.name, read_solution(lock.reference)) as worker:
        outcomes = list(islice(STAGES[stage].outcomes(generator, worker.simulate), 30))
    assert max(len(each.trial.scenario.faults) for each in outcomes) > 1
    assert not any(model.departures(each.trial.scenario, each.events) for each in outcomes)
