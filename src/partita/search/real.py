"""Trials on the `process` and `compose` backends."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from math import inf
from typing import Self

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.director import Director
from partita.cluster.session import Session
from partita.engine.conductor import Conductor
from partita.engine.script import Script
from partita.model.choices import Choices
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Trouble
from partita.problems import find
from partita.search.trial import Outcome, Trial, judged

_ATTEMPTS = 3


class RealBench:
    """Keeps one cluster warm for as long as its runs pass."""

    def __init__(
        self,
        backend: str,
        seats: Sequence[int],
        say: Callable[[str], None],
        *,
        observed: bool = False,
    ) -> None:
        """An `observed` cluster is scraped and, in containers, has a Prometheus."""
        self._backend, self._seats = backend, seats
        self._say, self._observed = say, observed
        self._stack = ExitStack()
        self._warm: tuple[asyncio.Runner, RealCluster] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._warm = None
        self._stack.close()

    def run(self, trial: Trial, solution: Solution, script: Script | None = None) -> Outcome:
        """A run that the machine spoilt is tried again, on a new cluster.

        With a `script`, messages, calls and faults come in its order for as long as they can.
        """
        for attempt in range(1, _ATTEMPTS + 1):
            runner, cluster = self.warm()
            outcome = runner.run(_play(cluster, trial, solution, script))
            if outcome.judgement.verdict != "pass" and not outcome.judgement.empty:
                self.__exit__()
            if not outcome.judgement.worth_retrying or attempt == _ATTEMPTS:
                break
            self._say(f"Trying again: {outcome.judgement.reason}")
        return outcome

    def warm(self) -> tuple[asyncio.Runner, RealCluster]:
        if self._warm is None:
            port = 0 if self._observed else None
            machines = self._stack.enter_context(
                lifecycle.cluster(self._backend, self._seats, self._say, prometheus_port=port)
            )
            runner, connected = self._stack.enter_context(asyncio.Runner()), AsyncExitStack()
            session = runner.run(connected.enter_async_context(Session(machines)))
            self._stack.callback(lambda: runner.run(connected.aclose()))
            url = machines.prometheus
            self._say(f"Running; Prometheus is at {url}" if url else "Running")
            self._warm = runner, RealCluster(session, self._seats, scrapes=self._observed)
        return self._warm


async def _play(
    cluster: RealCluster, trial: Trial, solution: Solution, script: Script | None
) -> Outcome:
    algorithm, scenario = find(trial.scenario.algorithm), trial.scenario
    cluster.director = Director(cluster, script) if script else None
    cluster.longest_think_s = 0 if script else inf  # The director says when clients move.
    try:
        conductor = Conductor(cluster, algorithm, scenario, Choices(trial.dice))
        recording = await conductor.run(solution, trial.dice)
    except MachineError as error:
        return judged(trial, [*cluster.events, Trouble(cluster.now(), str(error))], None)
    outcome = judged(trial, recording.events, recording.tape)
    departure = cluster.director.departure if cluster.director else ""
    return replace(outcome, pages=tuple(cluster.pages), departure=departure)
