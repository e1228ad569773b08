"""One simulator process for the tests that make few runs. Its start costs more than they do."""

import atexit
import os
from functools import cache

import pytest

from partita.engine.source import read_solution
from partita.problems import find
from partita.runner.simulator_worker import SimulatorWorker
from tests.hunter import one_run
from tests.support import ROOT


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
