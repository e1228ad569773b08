"""Judges many solutions in one simulator process, whose start costs more than most searches."""

from itertools import chain, islice, repeat, zip_longest
from unittest.mock import patch

from partita.node.program import Program
from partita.problems import find
from partita.search.check import plan, run_batches, usual_runs
from partita.search.explain import survey_runs


def first_failure(runner, name, solution, seed, expected=(), most_runs=None, only_stage=None):
    """A job: the runs of a default check, but the stages take turns, so that a bug shows soonest.

    Unless all pass, it yields the first other outcome, and the properties that the check names.
    """
    runner.program, algorithm = Program(solution), find(name)
    stages = [
        zip(
            repeat(stage.name), run_batches(runner, *plan(algorithm, stage, runs, seed, real=False))
        )
        for stage, runs in usual_runs(algorithm, solution, real=False).items()
        if only_stage in (None, stage.name)
    ]
    for stage, tally in islice(filter(None, chain.from_iterable(zip_longest(*stages))), most_runs):
        if found := tally.stopped_at:
            named = {violation.property for violation in found.judgement.violations}
            if found.survived and expected and named.isdisjoint(expected):
                survey = survey_runs(runner, found.trial.scenario, stage, None)
                named |= {each for each, _ in survey}
            yield found, named
            return


def one_run(runner, trial, solution, detailed):
    runner.program = Program(solution)
    yield runner.simulate(trial, detailed=detailed)


def one_run_step_by_step(runner, trial, solution):
    """What the simulator does between slices then meets every state of the run."""
    with patch("partita.sim.virtual._STEPS_PER_SLICE", 1):
        yield from one_run(runner, trial, solution, False)
