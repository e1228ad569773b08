"""Implements `Backend` for real processes and containers, by sending commands to their hub."""

import asyncio
from collections.abc import Collection, Coroutine, Sequence
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any, TypeVar

from partita.cluster import commands
from partita.cluster.adapter_calls import AdapterCalls, ClientPlan
from partita.cluster.replayer import Replayer
from partita.cluster.session import Session
from partita.cluster.wire import Call
from partita.engine.backend import Activity, Listener, Pattern, Recording, Work
from partita.model.faults import Fault
from partita.model.setup import Setup
from partita.model.trace import Event, Failure, Send, Trouble

T = TypeVar("T")
_SCRAPE_EVERY_S = 1.0
_FETCH_EVERY_S = 5.0
_POLL_S_PER_NODE = 0.006


class RealCluster:
    """A backend that serves one run after another on the same processes."""

    def __init__(self, session: Session, seats: Sequence[int], *, scrapes: bool = False) -> None:
        self.note = ""
        self.poll_s = max(0.05, _POLL_S_PER_NODE * len(seats))
        self.longest_think_s = inf
        self.scale = 1.0
        self.replayer: Replayer | None = None
        """Forces the next run into a given order."""
        self.pages: list[tuple[float, str]] = []
        """The /metrics of the hub and of each node, with the time at which it was scraped."""
        self._session, self._seats, self._scrapes = session, seats, scrapes
        self.events: list[Event] = []
        self._zero_s = monotonic()
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._plan = ClientPlan.kept_for(session.machines.name)
        self._adapter_calls: AdapterCalls | None = None

    async def follow(self, listener: Listener) -> None:
        self.events = []
        self._halted: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        def hear(event: Event) -> None:
            self.events.append(event)
            listener(event)
            if self.replayer:
                self.replayer.hear(event)
            if isinstance(event, Failure | Trouble) and not self._halted.done():
                self._halted.set_result(None)

        self._session.on_event = hear
        await self._session.ask(commands.Subscribe())

    async def refill(self) -> None:
        """Starts or resumes the processes that the last run left dead or paused."""
        await self._session.carry_out_orders()
        emptied = await self._session.ask(commands.GetEmptySeats())
        await asyncio.gather(*map(self._session.launch, emptied))

    async def prepare_lockstep(self) -> int:
        """Gets the processes ready for lockstep, and returns the hub's port for it."""
        await self.refill()
        return await self._session.ask(commands.GetLockstepPort())

    def seats_of(self, nodes: Collection[int]) -> dict[int, int]:
        own_ids = set(nodes) == set(self._seats)
        return dict(zip(nodes, nodes if own_ids else self._seats, strict=False))

    async def start(self, setup: Setup, listener: Listener) -> None:
        session = self._session
        session.solution = setup.solution
        await self.follow(listener)
        await self.refill()
        seats = self.seats_of(sorted(setup.views))
        self._close_adapter()
        self._plan = ClientPlan.of(setup, session, seats)
        if self._plan and setup.standing:
            self._plan.keep(session.machines.name)
        setup = replace(
            setup,
            solution=setup.solution.for_nodes,
            held=setup.held or bool(self.replayer),
            scale=self.scale,
        )
        await session.ask(commands.BeginRun(setup, seats, self.note))
        self._zero_s = monotonic()
        if self.replayer:
            self.spawn(self.replayer.play())
        self._tape: dict[str, list[int]] = {}
        self._fetches: list[asyncio.Task[None]] = []
        if not setup.standing:
            self.spawn(self._keep_fetching_tape())
        if self._scrapes:
            self.spawn(self._keep_scraping())

    def now(self) -> float:
        return (monotonic() - self._zero_s) / self.scale

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds * self.scale)

    think = sleep

    def spawn(self, work: Work) -> None:
        self._start_task(work)

    def _start_task(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        halted = self._halted

        def ended(task: asyncio.Task[T]) -> None:
            self._tasks.pop(task, None)
            if not task.cancelled() and (error := task.exception()) and not halted.done():
                halted.set_exception(error)

        self._tasks[task := asyncio.create_task(work)] = None
        task.add_done_callback(ended)
        return task

    async def together(self, works: Sequence[Work]) -> None:
        await asyncio.gather(*works)

    async def within(self, work: Work, seconds: float) -> None:
        await asyncio.wait([self._start_task(work)], timeout=seconds * self.scale)

    async def until_halted(self, work: Coroutine[Any, Any, T]) -> T | None:
        task = self._start_task(work)
        try:
            await asyncio.wait([task, self._halted], return_when=asyncio.FIRST_COMPLETED)
            return self._halted.result() if self._halted.done() else task.result()
        except BaseException:
            self.cancel_work()
            raise
        finally:
            task.cancel()

    def cancel_work(self) -> None:
        while self._tasks:
            task, _ = self._tasks.popitem()
            task.cancel()
        self._close_adapter()

    def _close_adapter(self) -> None:
        if self._adapter_calls:
            self._adapter_calls.close()
            self._adapter_calls = None

    async def hold(self, pattern: Pattern) -> None:
        await self._session.ask(commands.HoldMessages(pattern))

    async def held(self) -> list[Send]:
        return await self._session.ask(commands.GetHeldMessages())

    async def admit(self, message: int) -> None:
        await self._session.ask(commands.AdmitMessage(message))

    async def release(self) -> None:
        await self._session.ask(commands.ReleaseMessages())

    async def call(self, node: int, rpc: str, request: bytes, number: int = 0) -> bytes | None:
        call = Call(node, rpc, request, number)
        if self.replayer:
            await self.replayer.turn_of_call(node, rpc)
        if self._plan:
            self._adapter_calls = self._adapter_calls or AdapterCalls(self._session, self._plan)
            return await self._adapter_calls.call(call)
        return await self._session.ask(commands.CallNode(call))

    async def inject(self, fault: Fault) -> None:
        if self.replayer:
            await self.replayer.turn_of_fault(fault)
        await self._session.ask(commands.InjectFault(fault))

    async def calm(self) -> None:
        await self._session.ask(commands.CalmNetwork())

    async def activity(self) -> Activity:
        if self.replayer:
            await self.replayer.finished.wait()
        return await self._session.ask(commands.GetActivity())

    async def stop(self, *, settled: bool, idle: bool) -> Recording:
        self.cancel_work()
        if self._scrapes:
            await self._scrape()
        await self._session.carry_out_orders()
        await self._session.ask(commands.EndRun(settled, idle))
        await asyncio.gather(*self._fetches, self._fetch_tape())
        tape = {name: values for name, values in sorted(self._tape.items()) if any(values)}
        self._session.on_event = lambda event: None
        return Recording(self.events, tape)

    async def _keep_fetching_tape(self) -> None:
        while True:
            await asyncio.sleep(_FETCH_EVERY_S)
            self._fetches = [asyncio.create_task(self._fetch_tape())]
            await asyncio.shield(self._fetches[0])  # Or the end of the run could lose a piece.

    async def _fetch_tape(self) -> None:
        for name, values in (await self._session.ask(commands.DrainTape())).items():
            self._tape.setdefault(name, []).extend(values)

    async def _keep_scraping(self) -> None:
        while True:
            await self.sleep(_SCRAPE_EVERY_S - self.now() % _SCRAPE_EVERY_S)
            await self._scrape()

    async def _scrape(self) -> None:
        time_s = round(self.now(), 3)
        self.pages += [
            (time_s, page) for page in await self._session.ask(commands.Scrape()) if page
        ]
