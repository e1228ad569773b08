"""Trials on the `process` and `compose` backends."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from typing import Self

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.session import Session
from partita.engine.conductor import Conductor
from partita.engine.judge import judge
from partita.model.choices import Choices
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Event, Trouble
from partita.problems import find
from partita.search.trial import Outcome, Trial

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

    def run(self, trial: Trial, solution: Solution) -> Outcome:
        """A run that the machine spoilt is tried again, on a new cluster."""
        for attempt in range(1, _ATTEMPTS + 1):
            runner, cluster = self._warm or self._bring_up()
            outcome = runner.run(self._play(cluster, trial, solution))
            if outcome.judgement.verdict != "pass":
                self.__exit__()
            if not outcome.judgement.worth_retrying or attempt == _ATTEMPTS:
                break
            self._say(f"Trying again: {outcome.judgement.reason}")
        return outcome

    def _bring_up(self) -> tuple[asyncio.Runner, RealCluster]:
        port = 0 if self._observed else None
        machines = self._stack.enter_context(
            lifecycle.cluster(self._backend, self._seats, self._say, prometheus_port=port)
        )
        runner, connected = self._stack.enter_context(asyncio.Runner()), AsyncExitStack()
        session = runner.run(connected.enter_async_context(Session(machines)))
        self._stack.callback(lambda: runner.run(connected.aclose()))
        self._say("Running" + (f"; Prometheus is at {url}" if (url := machines.prometheus) else ""))
        self._warm = runner, RealCluster(session, self._seats, scrapes=self._observed)
        return self._warm

    async def _play(self, cluster: RealCluster, trial: Trial, solution: Solution) -> Outcome:
        scenario, algorithm = trial.scenario, find(trial.scenario.algorithm)
        conductor = Conductor(cluster, algorithm, scenario, Choices(trial.dice))
        try:
            recording = await conductor.run(solution, trial.dice)
        except MachineError as error:
            events: list[Event] = [*cluster.events, Trouble(cluster.now(), str(error))]
            return Outcome(trial, events, None, judge(algorithm, scenario, events))
        judgement = judge(algorithm, scenario, recording.events)
        return Outcome(trial, recording.events, recording.tape, judgement, 0, tuple(cluster.pages))
