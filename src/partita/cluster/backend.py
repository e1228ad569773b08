"""The `process` and `compose` backends, as the conductor sees them."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from partita.cluster.session import Session
from partita.cluster.wire import Beginning, Call, Death, Ending
from partita.engine.backend import Listener, Pulse, Recording
from partita.model.faults import Fault
from partita.model.setup import Setup
from partita.model.trace import Event
from partita.node.blame import from_last_words
from partita.node.program import Program

_SCRAPE_EVERY_S = 1.0


class RealCluster:
    """Serves one run after another on the same processes."""

    poll_s = 0.05

    def __init__(self, session: Session, seats: Sequence[int], *, scrapes: bool = False) -> None:
        self.note = ""
        self.pages: list[tuple[float, str]] = []
        """Each node's /metrics, with the time at which it was scraped."""
        self._session, self._seats, self._scrapes = session, seats, scrapes
        self.events: list[Event] = []
        self._scraping: asyncio.Task[None] | None = None
        self._zero_s = monotonic()
        self._used: set[int] = set()

    async def follow(self, listener: Listener) -> None:
        self.events = []

        def hear(event: Event) -> None:
            self.events.append(event)
            listener(event)

        self._session.on_event = hear
        await self._session.ask("follow")

    async def start(self, setup: Setup, listener: Listener) -> None:
        session, program = self._session, Program(setup.solution)
        session.examine = lambda seat, words: _examine(program, seat, words)
        await self.follow(listener)
        await session.obey()
        own_ids = set(setup.views) == set(self._seats)
        seats = {n: n for n in setup.views} if own_ids else dict(zip(setup.views, self._seats))  # noqa: B905
        emptied = await session.ask("vacant", sorted(self._used), list[int])
        await asyncio.gather(*(asyncio.to_thread(session.machines.launch, n) for n in emptied))
        self._used.update(seats.values())

        beginning = asyncio.ensure_future(session.ask("begin", Beginning(setup, seats, self.note)))
        while not (await asyncio.wait([beginning], timeout=3))[0]:
            for seat in await session.ask("vacant", list(seats.values()), list[int]):
                await session.await_death(seat, tries=1)
        await beginning
        self._zero_s = monotonic()
        if self._scrapes:
            self._scraping = asyncio.create_task(self._keep_scraping())

    def now(self) -> float:
        return monotonic() - self._zero_s

    async def call(self, node: int, rpc: str, request: bytes) -> bytes | None:
        response: bytes | None = await self._session.ask(
            "call", Call(node, rpc, request), bytes | None
        )
        return response

    async def inject(self, fault: Fault) -> None:
        await self._session.ask("inject", fault)

    async def calm(self) -> None:
        await self._session.ask("calm")

    async def pulse(self) -> Pulse:
        pulse: Pulse = await self._session.ask("pulse", None, Pulse)
        return pulse

    async def stop(self, *, settled: bool, idle: bool) -> Recording:
        if self._scraping:
            self._scraping.cancel()
            await self._scrape()
        await self._session.obey()
        tape = await self._session.ask("end", Ending(settled, idle), dict[str, list[int]])
        self._session.on_event = lambda event: None
        return Recording(self.events, tape)

    async def _keep_scraping(self) -> None:
        while True:
            await asyncio.sleep(_SCRAPE_EVERY_S - self.now() % _SCRAPE_EVERY_S)
            await self._scrape()

    async def _scrape(self) -> None:
        time_s = round(self.now(), 3)
        self.pages += [(time_s, page) for page in await self._session.ask("scrape") if page]


def _examine(program: Program, seat: int, words: str) -> Death:
    last_line = (words.strip().splitlines() or ["no message"])[-1][:200]
    explanation = f"was ended from outside, or ran out of memory ({last_line})"
    return Death(seat, from_last_words(program, words), explanation)
