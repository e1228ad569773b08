"""A worker process that runs the user's own solution in the simulator."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any, Self

from partita.cluster.interpreters import executable
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Event, Trouble
from partita.node.blame import from_crash_dump
from partita.node.files import SCRATCH_VARIABLE
from partita.node.program import Program
from partita.runner.protocol import BadReply
from partita.runner.simulator import SimulatorRunner, SimulatorService, stuck_event
from partita.runner.trial import Outcome, Trial, judged
from partita.runner.worker import (
    Exit,
    JobAborted,
    LocalProcess,
    WorkerClosed,
    WorkerExited,
    WorkerProcess,
)

_MEMORY_FOLDER = "/dev/shm"
_LEAST_FREE_BYTES = 48 << 20
_MOST_COPIES = 100


class SimulatorDied(MachineError):
    """A worker's process has ended in a job. `event` says why, in the terms of a trace."""

    def __init__(self, event: Event, outcome: Outcome | None = None) -> None:
        super().__init__(event.message if isinstance(event, Trouble) else "the simulator died")
        self._event, self.outcome = event, outcome

    def during(self, trial: Trial) -> Outcome:
        """Returns the outcome of the trial that was running."""
        return self.outcome or judged(trial, [self._event], None)


class SimulatorWorker:
    """Runs jobs whose first argument is a `SimulatorRunner`. Its process starts at once."""

    def __init__(self, algorithm: str, solution: Solution, *, debugging: bool = False) -> None:
        """While `debugging`, a `breakpoint()` in the solution stops at the user's terminal."""
        if solution.program:
            from partita.engine.generated import with_generated

            solution = with_generated(solution)
        self._solution = solution
        self._process = WorkerProcess(
            SimulatorService,
            (algorithm, solution, debugging),
            partial(_SimulatorProcess, solution, dict(os.environ)),
            on_text=lambda text: print(text, end="", file=sys.stderr, flush=True),
            read_line=lambda: sys.stdin.readline(),
        )
        self._process.launch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.close()

    def call(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """Returns what the job returns. Raises SimulatorDied if the process does not last."""
        with self._explaining_deaths():
            return self._process.call(job, *arguments)

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
        """Yields what the job yields. Raises SimulatorDied if the process does not last."""
        with self._explaining_deaths():
            yield from self._process.stream(job, *arguments)

    def simulate(self, trial: Trial) -> Outcome:
        """Makes one run, with every detail recorded."""
        try:
            outcome: Outcome = self.call(_simulate, trial)
        except SimulatorDied as death:
            return death.during(trial)
        return outcome

    @contextmanager
    def _explaining_deaths(self) -> Iterator[None]:
        try:
            yield
        except JobAborted as stuck:
            raise SimulatorDied(stuck.result.events[-1], stuck.result) from None
        except WorkerExited as error:
            raise SimulatorDied(self._cause_of(error.exit)) from None
        except WorkerClosed:
            raise SimulatorDied(Trouble(0, "the search was called off")) from None
        except BadReply:
            raise SimulatorDied(Trouble(0, "the simulator's output was garbled")) from None

    def _cause_of(self, exit: Exit) -> Event:
        if blame := from_crash_dump(Program(self._solution), exit.stderr):
            return stuck_event(self._solution, 0, 0, blame)
        last = (exit.stderr.strip().splitlines() or ["no message"])[-1][:300]
        return Trouble(0, f"the simulator's process ended with status {exit.status} ({last})")


class _SimulatorProcess(LocalProcess):
    """A process with a fixed hash seed, and a scratch folder that is removed even after a kill."""

    def __init__(
        self, solution: Solution, environment: dict[str, str], options: Sequence[str]
    ) -> None:
        self._scratch = Path(_scratch_parent(solution), f"partita-{secrets.token_hex(6)}")
        """The worker makes it if a node uses files."""
        own = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", SCRATCH_VARIABLE: str(self._scratch)}
        python = executable(solution.python)
        super().__init__(options, python=python, variables=environment | own, capture_stderr=True)

    def stop(self) -> None:
        super().stop()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _scratch_parent(solution: Solution) -> str:
    """Prefers memory for a program, which may replace a file at every step."""
    if solution.program and os.access(_MEMORY_FOLDER, os.W_OK | os.X_OK):
        needed = _LEAST_FREE_BYTES + _MOST_COPIES * sum(map(len, solution.files.values()))
        if shutil.disk_usage(_MEMORY_FOLDER).free > needed:
            return _MEMORY_FOLDER
    return gettempdir()


def _simulate(runner: SimulatorRunner, trial: Trial) -> Outcome:
    return runner.simulate(trial, detailed=True)
