"""A runner for the real-time search whose runs are made in the simulator, and so take no time."""

import asyncio
import atexit
from functools import cache
from pathlib import Path

from partita.engine.source import read_solution
from partita.problems import find
from partita.runner.admission import Admission
from partita.runner.programs import ProgramRunner
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import judged
from partita.search.programs.check import check_program
from partita.search.programs.plan import ProgramConstraints
from tests.programs.cases import RIGHT, WRONG

CASES = RIGHT | WRONG


@cache
def loaded(name):
    """The program and its simulator process, whose start costs more than a test's runs."""
    solution = read_solution(CASES[name].write(Path(name)))
    worker = SimulatorWorker(CASES[name].algorithm, solution)
    atexit.register(worker.close)
    return solution, worker


class SimulatedRunner(ProgramRunner):
    def __init__(self, name, spoil=lambda events, number: events):
        """`spoil` may change the events of each run, as a busy machine would."""
        case, (solution, self._worker) = CASES[name], loaded(name)
        super().__init__("process", solution, 5, lambda text: None)
        self._admission = Admission(1, adapts=False)
        self.algorithm, self.constraints = (
            find(case.algorithm),
            ProgramConstraints(case.own_protocol),
        )
        self.spoil, self.outcomes = spoil, []

    def check(self, **options):
        return check_program(self.algorithm, self, self.constraints, **options)

    def drive(self, work):
        self._admission = Admission(1, adapts=False)  # Its locks belong to one event loop.
        return asyncio.run(work)

    async def _attempt(self, trial, started):
        await asyncio.sleep(0)  # As a real run, it can be cancelled.
        events = self._worker.simulate(trial).events
        self.outcomes.append(judged(trial, self.spoil(events, len(self.outcomes)), None))
        return self.outcomes[-1]
