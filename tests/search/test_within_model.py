"""No run outside a lab's model counts, for or against a solution."""

from dataclasses import replace
from itertools import islice

import pytest

from partita.engine.assumptions import Model
from partita.engine.source import read_solution
from partita.engine.spec_parts import Search
from partita.model.choices import Stream
from partita.model.trace import End
from partita.problems import find
from partita.report.counterexample import write_counterexample
from partita.report.record import read_record
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import judged, within_model
from partita.search.exhaustive import small_scenarios
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES, stages_of
from partita.search.tally import Tally
from tests.patches import reference_with
from tests.support import properties, solution, trial

LAB = "majority-sketch"
NEVER = {"node": 3, "sends": "Pong"}
TWO_DOWN = [{"at": "1ms", "crash": 1}, {"at": "2ms", "crash": 2}]


@pytest.fixture(scope="module")
def right(course):
    with SimulatorWorker(LAB, read_solution(find(LAB).reference)) as worker:
        yield worker.simulate


@pytest.fixture(scope="module")
def stale(course):
    wrong = reference_with(LAB, {"max(answers.values())": "0"})
    with SimulatorWorker(LAB, wrong) as worker:
        yield worker.simulate


def scenario(*faults, **more):
    return trial(algorithm=LAB, nodes=3, faults=list(faults), **more)


@pytest.mark.parametrize("stage", ["crashes", "restarts"])
def test_a_right_solution_passes_and_hardly_a_run_is_wasted(right, stage):
    outcomes = list(
        islice(STAGES[stage].outcomes(TrialGenerator(find(LAB), Stream("test")), right), 60)
    )
    counted = [outcome for outcome in outcomes if not outcome.set_aside]
    assert len(counted) >= 55
    assert not any(Tally.of(outcome).stopped_at for outcome in counted)
    assert {len(outcome.trial.scenario.nodes) for outcome in counted} == {3, 4, 5}


def test_a_scenario_that_leaves_the_model_on_purpose_is_judged(right):
    assert properties(right(scenario(*TWO_DOWN))) == ["liveness"]


def test_one_that_leaves_it_because_a_trigger_never_fired_is_not(right):
    outcome = right(scenario(*TWO_DOWN, {"after": NEVER, "restart": 1}))
    assert outcome.set_aside and outcome.judgement.verdict == "inconclusive"
    assert "restart 1 waited until" in outcome.judgement.reason
    assert find(LAB).model.departures(outcome.trial.scenario, outcome.events) == ["crash"]
    assert (Tally.of(outcome).runs, Tally.of(outcome).stopped_at) == (0, None)


def test_nor_is_one_whose_heal_came_before_its_partition(right):
    heal = {"after": {"node": 1, "receives": "Ask"}, "heal": "all"}
    outcome = right(scenario(heal, {"at": "200ms", "partition": [[1], [2], [3]]}))
    assert outcome.set_aside
    assert outcome.judgement.reason == "the run left the algorithm's model by partition"


def test_what_broke_before_the_run_left_the_model_still_fails(stale):
    outcome = stale(scenario({"at": "200ms", "crash": 2}, {"at": "200ms", "crash": 3}))
    assert properties(outcome) == ["freshness", "liveness"]
    assert properties(within_model(find(LAB), outcome)) == ["freshness"]


def test_a_report_of_a_bare_counterexample_shows_only_that(stale, tmp_path):
    crashes = [{"at": "200ms", "crash": node} for node in (2, 3)]
    outcome = stale(scenario(*crashes, {"after": NEVER, "restart": 2}))
    write_counterexample(path := tmp_path / "found.json", outcome, solution(""), "sim", own=False)
    assert [each["property"] for each in read_record(path).violations] == ["freshness"]


def test_what_broke_afterwards_does_not(stale):
    outcome = stale(scenario(*({**crash, "for": "1ms", "at": "1ms"} for crash in TWO_DOWN)))
    assert properties(outcome) == ["freshness"]
    assert within_model(find(LAB), outcome).set_aside


def planned(algorithm, stage, count=40):
    def run(trial):
        return judged(trial, [End(1, settled=True)], {})

    return list(islice(stage.outcomes(TrialGenerator(algorithm, Stream("test")), run), count))


def test_every_world_has_a_size_that_the_lab_declared():
    algorithm = replace(find("bully"), search=Search(nodes=(4, 4), favoured_nodes=3))
    for stage in stages_of(algorithm):
        assert {len(each.trial.scenario.nodes) for each in planned(algorithm, stage)} == {4}


def test_calm_delays_keep_under_a_short_bound():
    generator = TrialGenerator(find("bully"), Stream("test"), params={"timeout": 0.008})
    assert max(generator.calm().scenario.longest_delay_s for _ in range(20)) < 0.004


def test_worlds_that_break_a_labs_own_assumption_are_not_run():
    def breaches(scenario):
        return [] if len(scenario.nodes) % 2 else ["an even number of nodes"]

    algorithm = replace(find("bully"), model=Model(breaches=breaches))
    assert {len(each.trial.scenario.nodes) for each in planned(algorithm, STAGES["calm"])} == {3, 5}
    assert {len(each.nodes) for each in small_scenarios(algorithm, 4)} == {3}


def test_a_stage_that_cannot_stay_inside_the_model_ends_as_inconclusive():
    algorithm = replace(find("bully"), model=Model(breaches=lambda scenario: ["everything"]))
    (tally,) = map(Tally.of, planned(algorithm, STAGES["calm"], 1))
    assert tally.verdict == "inconclusive" and "everything" in tally.stopped_at.judgement.reason
