"""Simulator processes for the jobs that these scripts define."""

import os
from pathlib import Path

from partita.model.setup import Solution
from partita.runner.simulator_worker import SimulatorWorker


def script_worker(algorithm: str, solution: Solution) -> SimulatorWorker:
    """A worker imports nothing from the current folder, so it is told where `scripts` is."""
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
    return SimulatorWorker(algorithm, solution)
