"""The shape of every run, on every backend."""

import asyncio
from collections.abc import Coroutine
from math import inf
from typing import Any

from partita.engine.backend import Backend, Recording
from partita.engine.client import Client
from partita.engine.spec import Algorithm
from partita.model.choices import Choices, Dice
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Event, Failure, Report, Trouble

_ROUNDING_S = 1e-6


class Conductor:
    """Boots the nodes, plays workload and faults, calms the network, and lets the cluster settle.

    A failure of the solution or trouble in the testbed ends the run at once.
    """

    def __init__(
        self, backend: Backend, algorithm: Algorithm, scenario: Scenario, choices: Choices
    ) -> None:
        self._backend, self._algorithm, self._scenario = backend, algorithm, scenario
        self._choices = choices
        self._client = Client(backend, algorithm.contract, scenario, choices)
        self._settle_s = algorithm.settle_s(scenario)
        self._over: asyncio.Future[tuple[bool, bool]] = asyncio.get_running_loop().create_future()
        self._tasks: list[asyncio.Task[None]] = []

    async def run(self, solution: Solution, dice: Dice) -> Recording:
        setup = self._algorithm.setup(self._scenario, solution, dice)
        await self._backend.start(setup, self.hear)
        settled, idle = await self._until_over(self._play())
        recording = await self._backend.stop(settled=settled, idle=idle)
        return Recording(recording.events, {**recording.tape, **self._choices.tape()})

    async def load(self) -> None:
        """Only the workload, on a cluster that is already up, until it ends or is stuck."""
        await self._until_over(self._load())

    def hear(self, event: Event) -> None:
        if isinstance(event, Report):
            self._client.reports[event.node, event.type] = event
        elif isinstance(event, Failure | Trouble) and not self._over.done():
            self._over.set_result((False, False))

    async def _until_over(self, main: Coroutine[Any, Any, None]) -> tuple[bool, bool]:
        self._spawn(main)
        try:
            return await self._over
        finally:
            for task in self._tasks:
                task.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.append(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._over.done():
            self._over.set_exception(error)

    def _workload(self) -> asyncio.Task[None]:
        return self._spawn(self._algorithm.problem.workload(self._client, self._scenario.workload))

    async def _load(self) -> None:
        workload = self._workload()
        while not workload.done() and self._left_s(self._client.progress_s) > 0:
            await asyncio.wait([workload], timeout=self._left_s(self._client.progress_s))
        self._finish(settled=False, idle=False)

    async def _play(self) -> None:
        backend, scenario = self._backend, self._scenario
        self._workload()
        timed = [(plan.at_s, plan.fault) for plan in scenario.faults if plan.at_s is not None]
        for at_s, fault in sorted(timed, key=lambda pair: pair[0]):
            await self._sleep_until(at_s)
            await backend.inject(fault)
        await self._sleep_until(scenario.duration_s or 0)
        # A slow network gets its time too, but heartbeats would keep it busy for ever.
        delays = [scenario.network.delay, *filter(None, (p.fault.delay for p in scenario.faults))]
        patience_s = (10 + 3 * len(scenario.nodes)) * max(most for _, most in delays)
        idle = await self._settle(patience_s)
        if not idle:
            await backend.calm()
            idle = await self._settle(inf)
        self._finish(settled=True, idle=idle)

    async def _settle(self, patience_s: float) -> bool:
        """Wait out the settle time after the last call, fault or slow message.

        Slow messages put the end off by at most `patience_s`.

        Returns early, with True, if two pulses in a row show that nothing more can happen.
        """
        backend, client = self._backend, self._client
        idle_since_s = None
        while True:
            asked_s, progress_s = backend.now(), client.progress_s
            pulse = await backend.pulse()
            still = pulse.idle and progress_s == client.progress_s <= asked_s
            if still and idle_since_s == progress_s:
                return True
            idle_since_s = progress_s if still else None
            last_s = max(client.progress_s, backend.now() + pulse.last_fault_s)
            landed_s = min(backend.now() + pulse.last_landing_s, last_s + patience_s)
            left_s = self._left_s(max(last_s, landed_s))
            if left_s <= _ROUNDING_S:
                return False
            await asyncio.sleep(min(left_s, backend.poll_s))

    def _left_s(self, since_s: float) -> float:
        return since_s + self._settle_s - self._backend.now()

    async def _sleep_until(self, time_s: float) -> None:
        if (left_s := time_s - self._backend.now()) > 0:
            await asyncio.sleep(left_s)

    def _finish(self, *, settled: bool, idle: bool) -> None:
        if not self._over.done():
            self._over.set_result((settled, idle))
