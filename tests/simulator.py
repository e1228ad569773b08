"""One simulator process for all tests, since its start costs more than most of their runs."""

import atexit
import os
from concurrent.futures import CancelledError
from functools import cache

import pytest

from partita.engine.source import read_solution
from partita.problems import find
from partita.runner.simulator_worker import SimulatorWorker
from partita.search.check import check
from partita.search.explain import survey_runs
from tests.support import ROOT
from tests.worker_jobs import one_run, with_solution


def worker_for_tests(algorithm, solution):
    """Starts a worker that can import jobs from the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        return SimulatorWorker(algorithm, solution)


@cache
def shared_worker():
    worker = worker_for_tests("lcr", read_solution(find("lcr").reference))
    atexit.register(worker.__exit__)
    return worker


def simulate(trial, solution, detailed=True):
    """As `run_trial` on `sim`, for a solution that does not end its process."""
    (outcome,) = shared_worker().stream(one_run, trial, solution, detailed)
    return outcome


class _SharedPool:
    """Stands in for a check's pool, and for its one worker, with the shared process."""

    def __init__(self, solution):
        self._solution = solution
        self._stopped = False

    def run(self, job, *arguments):
        if self._stopped:  # A check asks for one batch ahead, which it will now not look at.
            raise CancelledError
        tally = job(self, *arguments)
        self._stopped = tally.stopped_at is not None
        return tally

    def stream(self, job, *arguments):
        return shared_worker().stream(with_solution, self._solution, job, *arguments)

    def close(self):
        pass


def shared_check(name, solution, **options):
    """Returns what `check` returns for a `Node`, without the cost of starting a process."""
    return check(find(name), solution, make_pool=lambda *_: _SharedPool(solution), **options)


def assert_check_passes(name, solution, **options):
    total = shared_check(name, solution, **options).total
    assert total.stopped_at is None, (total.stopped_at.judgement, total.stopped_at.trial)
    return total


def assert_check_names(expected, name, solution, **options):
    """Asserts that a check fails the solution, and names one of the expected properties."""
    search = shared_check(name, solution, **options)
    found = search.total.stopped_at
    assert found, f"a check with {options} passes it"
    named = {violation.property for violation in found.judgement.violations}
    if found.survived and named.isdisjoint(expected):
        # The command also names what other runs of the failing stage break.
        *_, stage = search.stages
        survey = _SharedPool(solution).stream(survey_runs, found.trial.scenario, stage, None)
        named |= {each for each, _ in survey}
    assert named & set(expected), (options, found.judgement)
