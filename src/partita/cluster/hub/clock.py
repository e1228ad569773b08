"""Runs the fabric's queue of timed actions in real time."""

import asyncio
from heapq import heappop
from math import inf
from time import monotonic

from partita.engine.event_queue import EventQueue


class Clock:
    """The time of one run, in which a second takes `scale` real seconds."""

    def __init__(self, scale: float) -> None:
        self.queue, self.scale = EventQueue(), scale
        self._zero_s: float | None = None
        self._alarm: asyncio.Handle | None = None
        self._turning = False

    def start(self) -> None:
        """Starts the clock, which stands at zero until then."""
        if self._zero_s is None:
            self._zero_s = monotonic()

    def touch(self) -> float:
        """Updates the fabric's time and returns it. Call it before each use of the fabric.

        The queue is looked at afterwards, for what that use has added.
        """
        if not self._turning:
            self._turning = True
            asyncio.get_running_loop().call_soon(self._turn)
        return self._read()

    def _read(self) -> float:
        if self._zero_s is not None:
            self.queue.now = round((monotonic() - self._zero_s) / self.scale, 6)
        return self.queue.now

    def _next_due_s(self) -> float:
        if not self.queue.entries:
            return inf
        due_s: float = self.queue.entries[0][0]
        return due_s

    def _turn(self) -> None:
        entries, now_s = self.queue.entries, self._read()
        while self._next_due_s() <= now_s:
            _, _, action, *_ = entry = heappop(entries)
            action(entry)
        self._turning = False
        if self._alarm:
            self._alarm.cancel()
        if entries:
            wait_s = (self._next_due_s() - now_s) * self.scale
            self._alarm = asyncio.get_running_loop().call_later(wait_s, self._turn)
