"""Ordinary programs for the tests of the checkers, and a way to run them."""

import pickle
import shutil
import sys
from dataclasses import replace

from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.program import PROGRAM_FILE, Program
from partita.model.setup import Solution
from partita.runner.cluster import ClusterRunner
from partita.runner.trial import Trial
from tests.support import ROOT

PROGRAMS = ROOT / "tests/programs"


def as_program(algorithm, path):
    """The `Node` in that file, served as an ordinary program with the lab's own messages."""
    texts = {name for name, value in algorithm.default_params.items() if isinstance(value, str)}
    model = algorithm.model
    wrapped = (algorithm.api, read_solution(path), model.fifo, model.knows == "contact")
    files = {
        "server.py": (PROGRAMS / "any_node/server.py").read_bytes(),
        "wrapped.pickle": pickle.dumps((*wrapped, {*texts, "founders"})),
    }
    program = Program((sys.executable, "server.py"))
    return Solution(str(path.parent), PROGRAM_FILE, files, program=program)


def with_own_protocol(problem, folder, mistake=""):
    """The problem's program from tests/programs, with a flat copy of the client API beside it."""
    shutil.copytree(PROGRAMS / problem, folder, dirs_exist_ok=True)
    shutil.copy(ROOT / f"protos/partita/v1/{problem}/{problem}.proto", folder)
    solution = read_solution(folder)
    return replace(solution, program=replace(solution.program, env={"MISTAKE": mistake}))


def run(scenario, solution):
    with ClusterRunner("process", scenario.nodes, print) as runner:
        return runner.run(Trial(scenario, Schedule(scenario.seed, hasty=True)), solution)
