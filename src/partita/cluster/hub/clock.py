"""Turns the fabric's queue in real time."""

import asyncio
from heapq import heappop
from time import monotonic

from partita.engine.event_queue import EventQueue


class Clock:
    def __init__(self, scale: float) -> None:
        self.queue, self.scale = EventQueue(), scale
        self._zero_s: float | None = None
        self._alarm: asyncio.Handle | None = None
        self._turning = False

    def start(self) -> None:
        """Time stands at zero until this is called."""
        if self._zero_s is None:
            self._zero_s = monotonic()

    def touch(self) -> float:
        """Call before using the fabric: it sets the time, and looks at the queue afterwards."""
        if not self._turning:
            self._turning = True
            asyncio.get_running_loop().call_soon(self._turn)
        return self._read()

    def _read(self) -> float:
        if self._zero_s is not None:
            self.queue.now = round((monotonic() - self._zero_s) / self.scale, 6)
        return self.queue.now

    def _turn(self) -> None:
        entries, now_s = self.queue.entries, self._read()
        while entries and entries[0][0] <= now_s:
            entry = heappop(entries)
            entry[2](entry)
        self._turning = False
        if self._alarm:
            self._alarm.cancel()
        if entries:
            wait_s = (entries[0][0] - now_s) * self.scale
            self._alarm = asyncio.get_running_loop().call_later(wait_s, self._turn)
