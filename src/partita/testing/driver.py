"""Carries a test's commands out against a backend. For the simulator, it does so in the worker."""

from collections.abc import Callable
from typing import Any

from partita.engine.backend import Backend, Pattern
from partita.engine.orchestrator import Orchestrator
from partita.model.faults import Fault
from partita.model.setup import Solution
from partita.model.trace import Deliver, Drop, Event, Inject, Send
from partita.runner.simulator import SimulatorRunner
from partita.runner.trial import Trial

_POLL_S = 0.002
_MOST_HOPS = 50


class CommandDriver:
    def __init__(self, backend: Backend, orchestrator: Orchestrator, trial: Trial) -> None:
        self._backend, self._orchestrator, self._trial = backend, orchestrator, trial
        self._responses: dict[int, bytes | None] = {}
        self._calls = self._events_sent = 0

    async def do(self, command: str, *arguments: Any) -> tuple[Any, list[Event]]:
        """Returns a command's result, or None if the solution failed, and the new events."""
        work = getattr(self, command)(*arguments)
        result = await (
            work if command in ("start", "finish") else self._backend.until_halted(work)
        )
        news = self._backend.events[self._events_sent :]
        self._events_sent += len(news)
        return result, news

    async def start(self, solution: Solution, held: bool) -> None:
        await self._orchestrator.start(solution, self._trial.schedule, held=held)
        await self._backend.until_halted(self._orchestrator.open())
        await self._backend.until_halted(self.flow())

    async def finish(self) -> None:
        await self._backend.release()
        await self._orchestrator.stop(await self._backend.until_halted(self._wind_down()))

    async def _wind_down(self) -> bool | None:
        self._orchestrator.client.progress_s = self._backend.now()
        return await self._orchestrator.wind_down()

    async def begin(self, node: int, rpc: str, request: bytes) -> int:
        """Starts a client call, and returns its number."""
        self._calls = number = self._calls + 1

        async def call() -> None:
            self._responses[number] = await self._backend.call(node, rpc, request)

        self._backend.spawn(call())
        await self.flow()
        return number

    async def response(self, number: int, timeout_s: float) -> list[bytes | None]:
        """Returns a list with the call's response, or an empty one if the call is still open."""
        await self._until(lambda: number in self._responses, timeout_s)
        return [self._responses[number]] if number in self._responses else []

    async def wait(self, seconds: float) -> None:
        await self._backend.sleep(seconds)
        await self._backend.activity()

    async def flow(self) -> None:
        """Lets messages travel until one delay passes in which nothing happens."""
        for _ in range(_MOST_HOPS):
            before = len(self._backend.events)
            await self.wait(self._trial.scenario.network.delay[1] + _POLL_S)
            if len(self._backend.events) == before:
                return

    async def inject(self, fault: Fault) -> None:
        backend, scenario = self._backend, self._trial.scenario
        await backend.inject(fault)
        faults = [event.fault for event in backend.events if isinstance(event, Inject)]
        for node, rpc, request in scenario.workload.notices(scenario, faults):
            backend.spawn(self._notify(node, rpc, request.SerializeToString()))
        await self.flow()

    async def _notify(self, node: int, rpc: str, request: bytes) -> None:
        await self._backend.call(node, rpc, request)

    async def hold(self, pattern: Pattern) -> None:
        await self._backend.hold(pattern)

    async def held(self) -> list[Send]:
        return await self._backend.held()

    async def release(self) -> None:
        await self._backend.release()
        await self.flow()

    async def deliver(self, pattern: Pattern, timeout_s: float) -> Send | None:
        backend, deadline_s = self._backend, self._backend.now() + timeout_s
        while not (matching := list(filter(pattern.matches, await backend.held()))):
            if backend.now() > deadline_s:
                return None
            await backend.sleep(_POLL_S)
        send, since = min(matching, key=lambda send: send.message), len(backend.events)
        await backend.admit(send.message)

        def arrived() -> bool:
            news = backend.events[since:]
            return any(isinstance(e, Deliver | Drop) and e.message == send.message for e in news)

        await self._until(arrived, timeout_s)
        await self.flow()
        return send

    async def _until(self, done: Callable[[], bool], timeout_s: float) -> None:
        deadline_s = self._backend.now() + timeout_s
        while not done() and self._backend.now() < deadline_s:
            await self._backend.sleep(_POLL_S)


def in_worker(runner: SimulatorRunner, trial: Trial, command: str, *arguments: Any) -> Any:
    """A job that carries one command out in a simulator worker."""
    if command == "start":
        simulator, orchestrator = runner.open(trial)
        runner.kept = simulator, CommandDriver(simulator, orchestrator, trial)
    simulator, driver = runner.kept
    return simulator.drive(driver.do(command, *arguments))
