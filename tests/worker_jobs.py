"""Jobs for the simulator process that the tests share. They run inside that process."""

from unittest.mock import patch

from partita.node.program import Program


def with_solution(runner, solution, job, *arguments):
    """Does a job as a worker that was started for this solution would."""
    runner.program = Program(solution)
    yield from job(runner, *arguments)


def one_run(runner, trial, solution, detailed):
    runner.program = Program(solution)
    yield runner.simulate(trial, detailed=detailed)


def one_run_step_by_step(runner, trial, solution):
    """What the simulator does between slices then meets every state of the run."""
    with patch("partita.sim.virtual._STEPS_PER_SLICE", 1):
        yield from one_run(runner, trial, solution, False)
