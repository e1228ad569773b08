"""Makes a real cluster follow the order of a recorded run.

The hub holds every message. The replayer lets each one in, and each client call and timed fault
go, only once all that came before it in the script has happened again.
"""

import asyncio
from collections import Counter, defaultdict
from typing import Protocol

from partita.engine.script import Move, MoveReader, Script
from partita.model.faults import Fault
from partita.model.trace import Deliver, Event, Inject, Invoke, Send

LONGEST_WAIT_S = 10.0
"""A longer pause in the script is cut to this."""
_TIMEOUT_S = 10.0


class GatedCluster(Protocol):
    """The part of `RealCluster` that a replay needs: its clock, and its gate for messages."""

    scale: float

    def now(self) -> float: ...
    async def sleep(self, seconds: float) -> None: ...
    async def admit(self, message: int) -> None: ...
    async def release(self) -> None: ...


class Replayer:
    """Lets a run's messages, calls and faults happen in the order of a script."""

    def __init__(self, cluster: GatedCluster, script: Script) -> None:
        self.finished = asyncio.Event()
        self.departure = ""
        self._cluster, self._script = cluster, script
        self._mover = MoveReader()
        self._seen: Counter[Move] = Counter()
        self._numbers: dict[Move, int] = {}
        self._news = asyncio.Event()
        self._turns: defaultdict[object, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(0)
        )

    def hear(self, event: Event) -> None:
        if move := self._mover.move(event):
            self._seen[move] += 1
            if isinstance(event, Send):
                self._numbers[Move(Deliver, move.other, move.name, move.node, move.count)] = (
                    event.message
                )
            self._news.set()

    async def turn_of_call(self, node: int, rpc: str) -> None:
        await self._turn((Invoke, node, rpc))

    async def turn_of_fault(self, fault: Fault) -> None:
        await self._turn((Inject, fault.node, fault.kind))

    async def _turn(self, key: object) -> None:
        if not self.finished.is_set():
            await self._turns[key].acquire()

    async def play(self) -> None:
        wanted: Counter[Move] = Counter()
        skipped_s = previous_s = 0.0
        for index, move in enumerate(self._script):
            skipped_s += max(0, move.time - previous_s - LONGEST_WAIT_S)
            previous_s, wanted[move] = move.time, wanted[move] + 1
            await self._cluster.sleep(move.time - skipped_s - self._cluster.now())
            if move.kind is Deliver and move in self._numbers:
                await self._cluster.admit(self._numbers[move])
            elif move.kind is Invoke:
                self._turns[Invoke, move.node, move.name].release()
            elif move.kind is Inject and self._seen[move] < wanted[move]:
                self._turns[Inject, move.node, move.name].release()
            if not await self._happens(move, wanted[move]):
                why = "the solution has changed, or its timers fall differently in real time"
                if skipped_s:
                    why = (
                        f"it may need a wait of {skipped_s + LONGEST_WAIT_S:,.0f}s, cut short here"
                    )
                self.departure = (
                    f"step {index + 1} of {len(self._script)}, in which {move}, did not come: {why}"
                )
                break
        self.finished.set()
        for turn in self._turns.values():
            for _ in self._script:
                turn.release()
        await self._cluster.release()

    async def _happens(self, move: Move, times: int) -> bool:
        try:
            async with asyncio.timeout(_TIMEOUT_S * self._cluster.scale):
                while self._seen[move] < times:
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            return False
        return True
