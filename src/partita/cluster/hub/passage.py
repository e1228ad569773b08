"""The hub in lockstep: the harness keeps the fabric, and frames pass through here untouched."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from partita.cluster.hub.seat import Seat, Seats
from partita.v1.hub.hub_pb2 import FromNode, Said, Turn, TurnResult

_MOST_FRAMES = 2_000
_MOST_BYTES = 16 << 20
_LONGEST_TURN_S = 1.0


class Passage:
    def __init__(self, seats: Seats) -> None:
        self._seats = seats
        self._said: list[Said] = []
        self._owed: Counter[int] = Counter()
        """For each seat, the frames that it has yet to answer with a rest."""
        self._waiter: asyncio.Future[None] | None = None

    async def turn(self, turn: Turn) -> TurnResult:
        for told in turn.told:
            self._owed[told.seat] += 1
            self._seats[told.seat].put(told.frame)
        if self._owed and len(self._said) < _MOST_FRAMES:
            await self._wait(_LONGEST_TURN_S)
        elif turn.wait_s and not self._said:
            await self._wait(min(turn.wait_s, _LONGEST_TURN_S))
        count = size = 0
        while count < min(len(self._said), _MOST_FRAMES) and size < _MOST_BYTES:
            count, size = count + 1, size + self._said[count].ByteSize()
        result = TurnResult(said=self._said[:count], busy=self._owed, more=count < len(self._said))
        del self._said[:count]
        return result

    async def _wait(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = loop.call_later(seconds, self._wake)
        await self._waiter
        timer.cancel()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def hear(self, seat: Seat, frames: Iterable[FromNode]) -> None:
        for frame in frames:
            self._said.append(Said(seat=seat.number, frame=frame))
            if frame.rest.answers:
                self._owed -= Counter([seat.number])
        if not self._owed or len(self._said) >= _MOST_FRAMES:
            self._wake()

    def lost(self, seat: Seat) -> None:
        """The seat stays busy, which makes the harness look at its process."""
        self._wake()
