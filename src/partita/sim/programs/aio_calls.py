"""Lets a coroutine wait for one end of a simulated call."""

import asyncio
from collections.abc import Callable
from typing import Any

from partita.sim.programs.calls import End
from partita.sim.programs.event_loop import EventLoop


class Completion(asyncio.Future[None]):
    """A future that is done once a condition on a call holds, a round later as in grpcio."""

    def __init__(self, loop: EventLoop, end: End, condition: Callable[[], object]) -> None:
        super().__init__(loop=loop)
        self.end, self._condition, self._post = end, condition, loop.post
        self._look()

    def _look(self) -> None:
        if self._condition():
            self._post(self._complete)
        elif not self.done():
            self.end.watchers.append(self._look)

    def _complete(self) -> None:
        if not self.done():
            self.set_result(None)


class Stream:
    """Reads and writes the messages of one end. gRPC takes only one of each at a time."""

    def __init__(self, loop: EventLoop, end: End, has_no_more: Callable[[], object]) -> None:
        self._loop, self._end, self._has_no_more = loop, end, has_no_more
        self._is_reading = False
        self._round_of_write = -1

    async def until_readable(self) -> None:
        end = self._end
        if self._is_reading:
            self._refuse("reads")
        self._is_reading = True
        try:
            await Completion(self._loop, end, lambda: end.messages or self._has_no_more())
        finally:
            self._is_reading = False

    def begin_write(self) -> Completion:
        """Begins a write, which ends when the result is awaited."""
        if self._round_of_write == self._loop.rounds:
            self._refuse("writes")
        self._round_of_write = self._loop.rounds
        return Completion(self._loop, self._end, lambda: True)

    def _refuse(self, what: str) -> Any:
        """Leaves the simulator, since whether gRPC would fail depends on a race in its core."""
        self._end.process.escape(f"two {what} at once on one stream")
