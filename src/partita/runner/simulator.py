"""The process in which solutions meet the simulator. Nothing that they do reaches the harness.

It reads jobs from standard input and writes what they yield to standard output, both pickled.
"""

import atexit
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import BufferedReader, BufferedWriter
from typing import Any, NoReturn

from partita.engine.backend import Recording
from partita.engine.orchestrator import Orchestrator
from partita.model.choices import Choices
from partita.model.setup import Solution
from partita.model.trace import Blame, Event, Failure, Trouble
from partita.node import ambient, files
from partita.node.program import Program
from partita.node.watchdog import Watchdog, no_last_resort
from partita.problems import find
from partita.runner.trial import Outcome, Trial, judged
from partita.sim import determinism
from partita.sim.backend import Simulator

_RUNS_PER_FULL_COLLECTION = 500


@dataclass(frozen=True, slots=True)
class Finished:
    """Ends a job's stream."""


@dataclass(frozen=True, slots=True)
class Stuck:
    """The watchdog's last word, after which the worker is gone."""

    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Terminal:
    """The debugger has text for the user and, if it `asks`, waits for a line."""

    text: str
    asks: bool = False


class SimulatorRunner:
    """What a job gets to work with."""

    def __init__(self, solution: Solution, send: Callable[[Any], None]) -> None:
        self.program, self._send = Program(solution), send
        self._kind = Simulator
        if solution.program:  # Only then is grpcio needed.
            from partita.sim.programs.backend import ProgramSimulator
            from partita.sim.programs.script import Script

            self.program, self._kind = Script(solution), ProgramSimulator
        self.kept: Any = None
        """Whatever one job leaves for the next."""
        self._runs, self._parent = 0, os.getppid()
        self._now: tuple[Trial, Simulator] | None = None

    def take_over(self) -> Watchdog:
        """From here on the process is the simulator's: watched, seeded, and collected by `open`."""
        watchdog = Watchdog(self.progress, self.stuck)
        watchdog.start()
        determinism.install()
        self._kind.install()
        atexit.register(files.remove_scratch)  # A killed harness breaks the pipe.
        gc.disable()
        gc.freeze()
        return watchdog

    def open(self, trial: Trial, **options: Any) -> tuple[Simulator, Orchestrator]:
        """A simulator under the watchdog's eye. `options` are its own."""
        aged = self._now is not None and self._now[1].has_aged
        self._runs, self._now = self._runs + 1, None
        if aged:
            with no_last_resort():  # A large cluster takes seconds to free.
                gc.collect()
        else:
            gc.collect(0 if self._runs % _RUNS_PER_FULL_COLLECTION else 2)
        choices = Choices(trial.schedule)
        simulator = self._kind(self.program, choices, **options)
        self._now = trial, simulator
        return simulator, Orchestrator(
            simulator, find(trial.scenario.algorithm), trial.scenario, choices
        )

    def simulate(self, trial: Trial, *, detailed: bool = False) -> Outcome:
        return self.finish(trial, *self.open(trial, detailed=detailed))

    def finish(self, trial: Trial, simulator: Simulator, orchestrator: Orchestrator) -> Outcome:
        recording = self.record(trial, simulator, orchestrator)
        outcome = judged(trial, recording.events, recording.tape, simulator.scheduler.steps)
        return replace(outcome, pages=tuple(simulator.pages)) if simulator.pages else outcome

    def record(self, trial: Trial, simulator: Simulator, orchestrator: Orchestrator) -> Recording:
        try:
            return simulator.drive(orchestrator.run(self.program.solution, trial.schedule))
        finally:
            simulator.close()

    def progress(self) -> object:
        if os.getppid() != self._parent:  # The harness was killed in the middle of a job.
            end_process()
        now = self._now
        return self._runs, now and now[1].scheduler.steps

    def stuck(self, blame: Blame) -> None:
        assert self._now
        assert ambient.current
        trial, simulator = self._now
        last = stuck_event(self.program.solution, simulator.now(), ambient.current.view.id, blame)
        self._send(Stuck(judged(trial, [*simulator.events, last], None)))
        end_process()


Job = Callable[..., Iterator[Any]]
"""A module-level generator function whose first argument is the `SimulatorRunner`."""


def stuck_event(solution: Solution, time_s: float, node: int, blame: Blame) -> Event:
    """For code that never gave way. In a real process, it would hold up only its own thread."""
    if not solution.program:
        return Failure(time_s, node, blame)
    place = blame.frames[-1] if blame.frames else "the program"
    return Trouble(time_s, f"{place} blocks, computes for seconds or crashes inside a library")


def end_process() -> NoReturn:
    files.remove_scratch()
    ambient.hard_exit(0)


def take_pipes() -> tuple[BufferedReader, BufferedWriter]:
    """Standard input and output, out of the way of what a solution reads and prints."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the harness's to handle.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return inbox, outbox


def main() -> None:
    inbox, outbox = take_pipes()
    lock = threading.Lock()

    def send(item: Any) -> None:
        with lock:
            pickle.dump(item, outbox, pickle.HIGHEST_PROTOCOL)
            outbox.flush()

    algorithm, solution, debugging = pickle.load(inbox)
    find(algorithm)
    runner = SimulatorRunner(solution, send)
    if os.name == "posix" and os.getppid() != int(sys.argv[1]):
        return  # The harness was killed during our start, which the bench cannot notice.
    watchdog = runner.take_over()
    if debugging:
        from partita.runner.debugger import install

        install(runner.program, watchdog, send, lambda: pickle.load(inbox))
    while inbox.peek(1):
        job, arguments = pickle.load(inbox)
        for item in job(runner, *arguments):
            send(item)
        send(Finished())
    end_process()
