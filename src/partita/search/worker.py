"""The process in which solutions meet the simulator. Nothing that they do reaches the harness.

It reads jobs from standard input and writes what they yield to standard output, both pickled.
"""

import gc
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from partita.engine.conductor import Conductor
from partita.engine.judge import judge
from partita.model.choices import Choices
from partita.model.setup import Solution
from partita.model.trace import Blame, Failure
from partita.node import ambient
from partita.node.program import Program
from partita.node.watchdog import Watchdog
from partita.problems import find
from partita.search.trial import Outcome, Trial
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


class Bench:
    """What a job gets to work with."""

    def __init__(self, solution: Solution, send: Callable[[Any], None]) -> None:
        self._program, self._send = Program(solution), send
        self._runs = 0
        self._now: tuple[Trial, Simulator] | None = None

    def simulate(self, trial: Trial, *, detailed: bool = False) -> Outcome:
        algorithm, choices = find(trial.scenario.algorithm), Choices(trial.dice)
        simulator = Simulator(self._program, choices, detailed=detailed)
        self._now = trial, simulator
        recording = simulator.drive(
            lambda: Conductor(simulator, algorithm, trial.scenario, choices).run(
                self._program.solution, trial.dice
            )
        )
        judgement = judge(algorithm, trial.scenario, recording.events)
        steps, self._now = simulator.scheduler.steps, None
        self._runs += 1
        if self._runs % 8 == 0:
            gc.collect(0 if self._runs % _RUNS_PER_FULL_COLLECTION else 2)
        return Outcome(trial, recording.events, recording.tape, judgement, steps)

    def progress(self) -> object:
        now = self._now
        return self._runs, now and now[1].scheduler.steps

    def stuck(self, blame: Blame) -> None:
        assert self._now
        assert ambient.current
        trial, simulator = self._now
        events = [*simulator.events, Failure(simulator.now(), ambient.current.view.id, blame)]
        judgement = judge(find(trial.scenario.algorithm), trial.scenario, events)
        self._send(Stuck(Outcome(trial, events, None, judgement)))
        ambient.hard_exit(0)


Job = Callable[..., Iterator[Any]]
"""A module-level generator function whose first argument is the `Bench`."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the harness's to handle.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lock = threading.Lock()

    def send(item: Any) -> None:
        with lock:
            pickle.dump(item, outbox, pickle.HIGHEST_PROTOCOL)
            outbox.flush()

    algorithm, solution = pickle.load(inbox)
    find(algorithm)
    bench = Bench(solution, send)
    Watchdog(bench.progress, bench.stuck).start()
    determinism.install()
    gc.disable()
    gc.freeze()
    while inbox.peek(1):
        job, arguments = pickle.load(inbox)
        for item in job(bench, *arguments):
            send(item)
        send(Finished())
    ambient.hard_exit(0)
