"""Implements `Backend` on a virtual clock, for simulated nodes and for real ones in lockstep."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import heappush
from math import inf
from typing import Any, Generic, Protocol, TypeVar

from partita.engine.backend import Activity, Listener, Pattern, Recording, Work
from partita.engine.fabric import Fabric, Hosts
from partita.engine.gate import Gate
from partita.model.choices import Choices
from partita.model.faults import Fault
from partita.model.setup import Setup
from partita.model.trace import Event, Send
from partita.sim import stepper
from partita.sim.fibers import Fiber, suspend
from partita.sim.loop import Halt, Scheduler

T = TypeVar("T")
_QUICKEST_S = 1e-4
_STEPS_PER_SLICE = 2_000


class VirtualHosts(Hosts, Protocol):
    fabric: Fabric
    halted: bool

    def audit(self) -> None:
        """Raises what is overdue, and records where each open client call waits."""

    def close(self) -> None: ...


H = TypeVar("H", bound=VirtualHosts)


class VirtualBackend(ABC, Generic[H]):
    """The backend for one run. A `picker` replaces the one that the schedule describes."""

    poll_s = longest_think_s = inf
    hosts: H

    def __init__(
        self, scheduler: Scheduler, choices: Choices, picker: stepper.Picker | None = None
    ) -> None:
        self.events: list[Event] = []
        self.scheduler, self._choices = scheduler, choices
        self._queue, self._picker = scheduler.queue, picker
        self._stepper: stepper.Stepper | None = None
        self._fibers: list[Fiber] = []
        self._on_halt: Callable[[Any], None] | None = None

    def drive(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` to its end on the virtual clock."""
        scheduler, results = self.scheduler, list[T]()

        def done(result: T) -> None:
            results.append(result)
            scheduler.stopped = True

        scheduler.stopped = False
        self._fiber(work, done)
        try:
            while not scheduler.stopped:
                with suppress(Halt):
                    scheduler.run(_STEPS_PER_SLICE)
                    self._between_slices()
        finally:
            scheduler.leave()
        return results[0]

    def close(self) -> None:
        for fiber in self._fibers:
            fiber.close()
        self.hosts.close()

    @abstractmethod
    def _between_slices(self) -> None:
        """Checks the run's budget of steps."""

    @abstractmethod
    def _make_hosts(self, setup: Setup, listener: Listener) -> H: ...

    async def start(self, setup: Setup, listener: Listener) -> None:
        def hear(event: Event) -> None:
            listener(event)
            if self.hosts.halted and self._on_halt:
                self._on_halt(None)

        self.hosts = hosts = self._make_hosts(setup, hear)
        self._fabric = hosts.fabric = Fabric(
            setup, self._choices, self._queue, hosts, self.events.append
        )
        if setup.held:
            self._gate.hold(Pattern())
        if steps := setup.schedule.steps:
            pick = self._picker or stepper.picker_for(setup.schedule, steps)
            record = self._choices.stream("order")
            self._stepper = stepper.Stepper(self._fabric, steps.every_s, pick, record)
        for incarnation in self._fabric.incarnations.values():
            self._fabric.boot(incarnation)
        await self._catch_up()

    async def stop(self, *, settled: bool, idle: bool) -> Recording:
        self.hosts.audit()
        self._fabric.end(settled=settled, idle=idle)
        return Recording(self.events, {})

    # Waiting.

    def now(self) -> float:
        return self._queue.now

    def sleep(self, seconds: float) -> Awaitable[None]:
        return suspend(self._wake_after, seconds)

    def think(self, seconds: float) -> Awaitable[None]:
        if self._stepper:
            return suspend(self._stepper.pause)
        # Real clients take time too, and one that took none could freeze the clock.
        return suspend(self._wake_after, seconds if seconds > _QUICKEST_S else _QUICKEST_S)

    def _wake_after(self, fiber: Fiber, seconds: float) -> None:
        queue = self._queue
        heappush(queue.entries, (queue.now + seconds, next(queue.order), fiber.run))

    def _fiber(self, work: Coroutine[Any, Any, Any], done: Callable[[Any], None]) -> None:
        self._fibers.append(Fiber(self.scheduler, work, done))

    def spawn(self, work: Work) -> None:
        self._fiber(work, lambda result: None)

    def together(self, works: Sequence[Work]) -> Awaitable[None]:
        def arrange(parent: Fiber) -> None:
            left = len(works)

            def one_done(result: None) -> None:
                nonlocal left
                if not (left := left - 1):
                    parent.wake(None)

            for work in works:
                self._fiber(work, one_done)

        return suspend(arrange) if works else self.sleep(0)

    def within(self, work: Work, seconds: float) -> Awaitable[None]:
        def arrange(parent: Fiber) -> None:
            waiting = [parent]

            def finish(cause: object) -> None:
                if waiting:
                    waiting.pop().wake(None)

            self._fiber(work, finish)
            self._queue.add(self._queue.now + seconds, finish)

        return suspend(arrange)

    async def until_halted(self, work: Coroutine[Any, Any, T]) -> T | None:
        def arrange(parent: Fiber) -> None:
            def finish(result: T | None) -> None:
                if self._on_halt is finish:
                    self._on_halt = None
                    parent.wake(result)

            self._on_halt = finish
            self._fiber(work, finish)

        if self.hosts.halted:
            work.close()
            return None
        result: T | None = await suspend(arrange)
        return result

    async def _catch_up(self) -> None:
        """Lets nodes load and start."""
        await suspend(Fiber.wake, None)
        await self.sleep(0)

    # Acting.

    def call(self, node: int, rpc: str, request: bytes, number: int = 0) -> Awaitable[bytes | None]:
        return suspend(self._invoke, node, rpc, request, number)

    def _invoke(self, fiber: Fiber, node: int, rpc: str, request: bytes, number: int) -> None:
        if not self.hosts.halted:
            self._fabric.invoke(node, rpc, request, fiber.wake, number)

    async def inject(self, fault: Fault) -> None:
        if not self.hosts.halted:
            self._fabric.fire(fault)
        if fault.kind == "restart":
            await self._catch_up()

    async def calm(self) -> None:
        if self._stepper:
            self._stepper.be_fair()
        self._fabric.calm()

    async def activity(self) -> Activity:
        return self._fabric.activity(idle=not (self._queue.entries or self.scheduler.ready))

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self._fabric)

    async def hold(self, pattern: Pattern) -> None:
        self._gate.hold(pattern)

    async def held(self) -> list[Send]:
        return self._gate.held()

    async def admit(self, message: int) -> None:
        self._gate.admit(message)

    async def release(self) -> None:
        self._gate.release()
