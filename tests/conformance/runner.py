"""Runs the cases of `programs/cases_*.py`, unchanged, on real Python and in the simulator.

A case is a generator function named `case_...`, plain or async, which yields what it observes.
The `repr` of those values must be the same in both places. The real cases of one file share a
process and run side by side; each simulated case has a run of its own. A case orders its steps by
events and never by sleeps, since a real machine may stall at any time.
"""

import ast
import atexit
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from partita.engine.generated import with_generated
from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.trace import Failure, Log, Trouble
from partita.problems import find
from partita.runner.trial import Trial
from tests.simulator import worker_for_tests

PROGRAMS = Path(__file__).parent / "programs"
_LONGEST_REAL_S, _LONGEST_SIMULATED_S = 120, 600


@dataclass(frozen=True)
class Case:
    module: str
    name: str
    escapes: str
    """The words with which the simulator must refuse it, if any."""

    def __str__(self):
        return f"{self.module.removeprefix('cases_')}-{self.name}"


def all_cases():
    for file in sorted(PROGRAMS.glob("cases_*.py")):
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if getattr(node, "name", "").startswith("case_"):
                marks = [each for each in node.decorator_list if isinstance(each, ast.Call)]
                words = [each.args[0].value for each in marks if each.func.id == "escapes"]
                yield Case(file.stem, node.name.removeprefix("case_"), "".join(words))


def observations(case, lines):
    start = f"@{case.name} "
    return [line.removeprefix(start) for line in lines if line.startswith(start)]


@cache
def _solution():
    return read_solution(PROGRAMS)


@cache
def _files():
    return with_generated(_solution()).files


@cache
def run_for_real(cases):
    """Returns the output and the error output of one process, which runs cases of one module."""
    with TemporaryDirectory() as folder:
        for name, data in _files().items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        Path(folder, "data").mkdir()
        env = {name: text for name, text in os.environ.items() if name != "PORT"}
        env |= {"DATA_DIR": f"{folder}/data", "PYTHONUTF8": "1", "no_grpc_proxy": "*"}
        command = [sys.executable, "-u", "main.py", cases[0].module, *(c.name for c in cases)]
        try:
            done = subprocess.run(
                command, cwd=folder, env=env, capture_output=True, timeout=_LONGEST_REAL_S
            )
        except subprocess.TimeoutExpired as expired:
            done = expired
    return (done.stdout or b"").decode().splitlines(), (done.stderr or b"").decode()


@cache
def _worker():
    worker = worker_for_tests("raft", _solution())
    atexit.register(worker.close)
    return worker


def simulate(case, schedule):
    """Returns the lines that the case has printed, and why the run ended early, if it did."""
    (events,) = _worker().stream(_simulate, case, schedule)
    endings = [each.message for each in events if isinstance(each, Trouble)]
    endings += [str(each.blame) for each in events if isinstance(each, Failure)]
    return [each.text for each in events if isinstance(each, Log)], "\n".join(endings)


def _simulate(runner, case, schedule):
    """A job. All cases share the worker's compiled code, and differ only in their command."""
    solution = runner.program.solution
    program = replace(solution.program, command=("python", "main.py", case.module, case.name))
    runner.program.solution = solution = replace(solution, program=program)
    scenario = parse_scenario({"algorithm": "raft", "nodes": [1]}, find)
    trial = Trial(replace(scenario, own_protocol=True), schedule)
    simulator, orchestrator = runner.open(trial, detailed=True)

    def has_ended():
        return any(getattr(each, "text", "") == f"@{case.name} end" for each in simulator.events)

    async def wait_for_the_end():
        while not has_ended() and simulator.now() < _LONGEST_SIMULATED_S:
            await simulator.sleep(0.1 + simulator.now())

    async def play():
        await orchestrator.start(solution, schedule)
        await simulator.until_halted(wait_for_the_end())

    try:
        simulator.drive(play())
    finally:
        simulator.close()
    yield simulator.events
