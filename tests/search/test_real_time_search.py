"""The real-time search of programs: its stages, its aim, and what it makes of a failure."""

from dataclasses import replace

import pytest

from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.trace import Inject, Send, Trouble
from partita.problems import find, names
from partita.search.programs.observed import Kind, Observed
from partita.search.programs.plan import Plan, ProgramConstraints, ProgramTrialGenerator, is_sound
from partita.search.programs.replay import try_again
from partita.search.programs.shrink import explain
from partita.search.programs.stages import MIXES, USUAL_RUNS, stages_for
from partita.search.programs.strategies import calm
from tests.search.simulated_runner import SimulatedRunner
from tests.simulator import simulate


def verdicts(search):
    return {name: tally.verdict for name, tally in search.stages.items()}


def observing(name):
    """A bench, and what its one calm run shows."""
    runner, observed = SimulatedRunner(name), Observed()
    runner.check(runs=1, only_stage="calm")
    observed.learn(runner.outcomes[0])
    return runner, observed


def test_a_right_program_passes_every_stage_with_faults_that_take_effect():
    runner, heard = SimulatedRunner("bully"), []
    search = runner.check(found=heard.append)
    assert verdicts(search) == dict.fromkeys(["calm", "reordered", "crashes", "restarts"], "pass")
    assert {name: tally.runs for name, tally in search.stages.items()} == search.planned
    assert search.stages["crashes"].faulted >= 0.8 * search.planned["crashes"]
    assert heard == []


@pytest.mark.parametrize(
    ("name", "stage", "property"),
    [
        ("exhausted-pool", "calm", "liveness"),
        ("deadline-is-a-grant", "stalled", "mutual-exclusion"),
        ("no-election-at-boot", "restarts", "termination"),
        ("log-not-on-disk", "restarts", "linearizability"),
        ("vote-not-on-disk", "failovers", "linearizability"),
    ],
)
def test_a_stage_finds_the_mistake_that_it_is_for(name, stage, property):
    search = SimulatedRunner(name).check(only_stage=stage, runs=4)
    assert verdicts(search) == {stage: "fail"}
    assert search.total.stopped_at.breaks(property)


def test_a_failure_is_told_at_once_and_ends_the_search():
    runner, heard = SimulatedRunner("no-tie-break"), []
    search = runner.check(found=lambda line: heard.append((line, len(runner.outcomes))))
    ((line, made),) = heard
    assert line.startswith("Found mutual-exclusion: ")
    assert made == len(runner.outcomes) < 3
    assert verdicts(search) == {"calm": "fail"}


def test_the_stages_before_a_failure_make_all_their_runs():
    """The long waits of `stalled` start before `reordered` does, and fail."""
    search = SimulatedRunner("deadline-is-a-grant").check(runs=9)
    assert verdicts(search) == {"calm": "pass", "reordered": "pass", "stalled": "fail"}
    assert search.stages["reordered"].runs == search.planned["reordered"]


def test_trouble_in_one_try_costs_no_run():
    runner = SimulatedRunner("bully", lambda events, n: events if n else [Trouble(0, "no port")])
    search = runner.check(runs=2, only_stage="calm")
    assert (search.total.verdict, search.total.runs) == ("pass", 2)


def test_lasting_trouble_ends_the_search_and_passes_no_stage_that_it_cut_short():
    runner = SimulatedRunner("bully", lambda events, n: [Trouble(0, "hub gone")] if n else events)
    search = runner.check()
    assert verdicts(search) == {"calm": "inconclusive"}
    assert search.total.stopped_at.judgement.reason == "hub gone"
    assert len(runner.outcomes) < 8


def test_a_stage_in_which_the_network_spoils_every_run_does_not_pass():
    def expired(events, number):
        return [*events[:-1], replace(events[-1], expired=1)]

    search = SimulatedRunner("wakes-one-waiter", expired).check(runs=1, only_stage="calm")
    assert search.total.verdict == "inconclusive"
    assert "missed its deadline" in search.total.stopped_at.judgement.reason


def test_a_failure_is_shrunk_and_then_replays():
    runner = SimulatedRunner("no-election-at-boot")
    found = runner.check(only_stage="restarts").total.stopped_at
    explanation = explain(runner, found, budget_s=600)
    small, property = explanation.smallest, found.judgement.violations[0].property
    assert explanation.repeats and small.breaks(property)
    assert len(small.trial.scenario.faults) < len(found.trial.scenario.faults)
    assert try_again(runner, small.trial).tries == (5, 5)
    assert try_again(SimulatedRunner("bully"), small.trial).tries == (0, 10)


def test_heartbeats_are_told_from_an_election():
    _, observed = observing("raft")
    assert {Kind("sends", "Append"), Kind("receives", "Append reply")} <= observed.central
    assert Kind("receives", "Append") in observed.steady - observed.central
    assert Kind("receives", "Vote reply") in observed.rare & observed.answers
    assert 0.4 < observed.warm_up_s < 1


def test_elections_in_one_stalled_run_do_not_make_votes_routine():
    runner, observed = observing("raft")
    (run,) = runner.outcomes
    votes = [Send(1.5 + n / 10, 1, 2, 10_000 + n, "Vote", b"") for n in range(5)]
    observed.learn(replace(run, events=[*run.events, *votes]))
    observed.learn(run)
    assert Kind("sends", "Vote") in observed.rare


def test_crashes_aim_most_often_at_a_send_after_which_a_node_has_more_to_do():
    runner, observed = observing("bully")
    generator = ProgramTrialGenerator(runner.algorithm, Stream("aim"), runner.constraints)
    aimed = [Plan(generator, observed).at_unfinished_work().after.name for _ in range(30)]
    assert aimed.count("Challenge reply") > 3 * aimed.count("Victory reply") > 0
    assert "Check" not in aimed


def test_a_crash_aimed_at_the_leader_meets_it():
    runner = SimulatedRunner("bully")
    runner.check(only_stage="crashes", runs=1)
    last = runner.outcomes[-1]
    first_crash = next(event.fault for event in last.events if isinstance(event, Inject))
    assert (first_crash.kind, first_crash.node) == ("crash", max(last.trial.scenario.nodes))


@pytest.mark.parametrize("name", [name for name in names() if not find(name).why_no_programs])
def test_each_strategy_can_keep_to_each_model(name):
    """One that could not would be replaced by calm runs, and its stage would test nothing."""
    algorithm = find(name)
    constraints = ProgramConstraints(own_protocol=not algorithm.why_no_own_protocol)
    stages = stages_for(algorithm, constraints)
    assert abs(sum(stage.runs for stage in stages) - USUAL_RUNS) <= 2
    observed, generator = Observed(), ProgramTrialGenerator(algorithm, Stream(name), constraints)
    observed.learn(simulate(calm(generator, observed).trial(), read_solution(algorithm.reference)))
    for stage in stages:
        mix = MIXES[stage.name]
        for number, strategy in enumerate(dict.fromkeys(mix.strategies + mix.long)):
            trials = (strategy(generator.where(stage.applies), observed).trial() for _ in range(20))
            assert any(is_sound(algorithm, trial) for trial in trials), (stage.name, number)
