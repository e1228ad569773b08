"""The harness's side of a simulator worker."""

import os
import pickle
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any, Self

from partita.cluster.interpreters import executable
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Event, Trouble
from partita.node.blame import from_crash_dump
from partita.node.files import SCRATCH_VARIABLE
from partita.node.program import Program
from partita.runner.simulator import Finished, Job, SimulatorRunner, Stuck, Terminal, stuck_event
from partita.runner.trial import Outcome, Trial, judged

_WORKER = "from partita.runner.simulator import main; main()"
_MEMORY_FOLDER, _LEAST_FREE_BYTES, _MOST_COPIES = "/dev/shm", 48 << 20, 100


class WorkerDied(MachineError):
    def __init__(self, event: Event, outcome: Outcome | None = None) -> None:
        super().__init__(event.message if isinstance(event, Trouble) else "the simulator died")
        self._event, self.outcome = event, outcome

    def during(self, trial: Trial) -> Outcome:
        return self.outcome or judged(trial, [self._event], None)


class SimulatorWorker:
    """Starts its process at once, and again after a death."""

    def __init__(self, algorithm: str, solution: Solution, *, debugging: bool = False) -> None:
        """While `debugging`, a `breakpoint()` in the solution stops at the user's terminal."""
        if solution.program:
            from partita.engine.generated import with_generated

            solution = with_generated(solution)
        self._greeting, self._solution = (algorithm, solution, debugging), solution
        self._closed = False
        self._switch = Lock()
        """One thread may close the worker while another is about to start it again."""
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._switch:
            self._closed = True
            self._stop()

    def _start(self) -> None:
        python = executable(self._solution.python)
        self._errors = TemporaryFile()  # noqa: SIM115
        self._scratch = Path(_scratch_parent(self._solution), f"partita-{secrets.token_hex(6)}")
        """The worker makes it if a node uses files."""
        self._process = subprocess.Popen(
            [python, "-P", "-c", _WORKER, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={
                **os.environ,
                "PYTHONHASHSEED": "0",
                "PYTHONUTF8": "1",
                SCRATCH_VARIABLE: str(self._scratch),
            },
        )
        self._greeted = False

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)
        for file in (self._process.stdin, self._process.stdout, self._errors):
            with suppress(OSError, ValueError):
                assert file
                file.close()

    def stream(self, job: Job, *arguments: Any) -> Iterator[Any]:
        """What the job yields. Raises WorkerDied if the process does not last."""
        with self._switch:
            if self._closed:
                raise WorkerDied(Trouble(0, "the search was called off"))
            if self._process.poll() is not None:
                self._stop()
                self._start()
        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            if not self._greeted:
                pickle.dump(self._greeting, process.stdin)
                self._greeted = True
            pickle.dump((job, arguments), process.stdin)
            process.stdin.flush()
            while not isinstance(item := pickle.load(process.stdout), Finished):
                if isinstance(item, Stuck):
                    process.wait()
                    raise WorkerDied(item.outcome.events[-1], item.outcome)
                if isinstance(item, Terminal):
                    print(item.text, end="", file=sys.stderr, flush=True)
                    if item.asks:
                        pickle.dump(sys.stdin.readline(), process.stdin)
                        process.stdin.flush()
                else:
                    yield item
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise WorkerDied(self._cause_of_death()) from None

    def simulate(self, trial: Trial) -> Outcome:
        """One run, with every detail recorded."""
        try:
            (outcome,) = self.stream(_simulate, trial)
        except WorkerDied as death:
            return death.during(trial)
        assert isinstance(outcome, Outcome)
        return outcome

    def _cause_of_death(self) -> Event:
        status = self._process.wait()
        if self._closed:
            return Trouble(0, "the search was called off")
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 20_000))
        words = self._errors.read().decode(errors="replace")
        if blame := from_crash_dump(Program(self._solution), words):
            return stuck_event(self._solution, 0, 0, blame)
        last = (words.strip().splitlines() or ["no message"])[-1][:300]
        return Trouble(0, f"the simulator's process ended with status {status} ({last})")


def _scratch_parent(solution: Solution) -> str:
    """A program may replace a file at every step, and a disk takes milliseconds for that."""
    if solution.program and os.access(_MEMORY_FOLDER, os.W_OK | os.X_OK):
        needed = _LEAST_FREE_BYTES + _MOST_COPIES * sum(map(len, solution.files.values()))
        if shutil.disk_usage(_MEMORY_FOLDER).free > needed:
            return _MEMORY_FOLDER
    return gettempdir()


def _simulate(runner: SimulatorRunner, trial: Trial) -> Iterator[Outcome]:
    yield runner.simulate(trial, detailed=True)
