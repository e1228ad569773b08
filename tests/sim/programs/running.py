"""Runs small programs in one simulator worker, which is slower to start than all of them to run."""

import atexit
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import pytest

from partita.engine.generated import with_generated
from partita.engine.source import read_solution
from partita.model.choices import Preemption, Schedule
from partita.model.trace import Failure, Log, Trouble, Waiting
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Trial
from partita.sim.programs.script import Script
from tests.support import trial

LISTENING = """\
import os, time, grpc
from concurrent.futures import ThreadPoolExecutor
ME, DATA = int(os.environ["NODE_ID"]), os.environ["DATA_DIR"]
server = grpc.server(ThreadPoolExecutor(2))
server.add_insecure_port("[::]:" + os.environ["PORT"])
server.start()
time.sleep(0.01)
"""
"""The module `listening`. A run begins once all nodes listen."""


def preempted(seed, *, by_line=False):
    return Schedule(seed, preemption=Preemption(3, 0.002, by_line))


@dataclass
class Run:
    events: list

    def of_kind(self, kind):
        return [each for each in self.events if isinstance(each, kind)]

    def log(self, node=1):
        return [each.text for each in self.of_kind(Log) if each.node == node]

    def waits(self):
        return [(each.where, each.what) for each in self.of_kind(Waiting) if each.node == 1]

    @property
    def ending(self):
        """Why the run ended early, if it did."""
        endings = [f"left: {each.message}" for each in self.of_kind(Trouble)]
        return "".join(
            endings + [f"failed: {each.blame.message}" for each in self.of_kind(Failure)]
        )


def program(main, others=None, keys="command: python main.py"):
    """`main` becomes main.py, between a line that makes the node listen and one that waits."""
    text = f"from listening import *{dedent(main)}\nserver.wait_for_termination()\n"
    files = {"partita.yaml": keys, "listening.py": LISTENING, "main.py": text, **(others or {})}
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(dedent(text), encoding="utf-8")
        return with_generated(read_solution(Path(folder)))


def trial_of(schedule=None, **keys):
    scenario = trial(**{"algorithm": "bully", "nodes": 2, "duration": 1, **keys}).scenario
    return Trial(replace(scenario, own_protocol=True), schedule or Schedule(0))


def simulate(solution, schedule=None, **keys):
    (events,) = worker().stream(_simulate, solution, trial_of(schedule, **keys))
    return Run(events)


@cache
def worker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=os.pathsep)
        shared = SimulatorWorker("bully", program("\n"))
    atexit.register(shared.close)
    return shared


def load(runner, solution):
    """In the worker: makes it the program of the next runs."""
    if runner.program.solution != solution:
        runner.program = Script(solution)


def _simulate(runner, solution, trial):
    load(runner, solution)
    yield runner.simulate(trial, detailed=True).events
