"""Gives a simulated program the time."""

import threading
import time
from typing import Any

from partita.node import ambient
from partita.sim.programs.kernel import Kernel

_READING_S, _READING_STEP_S, _READING_STEPS = 1e-6, 2.5e-7, 16
_FURTHEST_AHEAD_S = 1e-3
_TIMER_SLACK_S = 5e-5
"""Linux's own, by which a sleep outlasts its length."""


class Clock:
    """A clock that moves a little at each reading, though simulated time stands still.

    Programs use readings as ids and seeds, and divide by the time between two. So each reading
    takes a few microseconds, and not equally many at all nodes.
    """

    def __init__(self, kernel: Kernel, node: int) -> None:
        self.readings = 0
        self._kernel, self._last_s = kernel, 0.0
        self._reading_s = _READING_S + _READING_STEP_S * (node % _READING_STEPS)

    def read(self) -> float:
        """Returns the monotonic time."""
        kernel = self._kernel
        if self._last_s - kernel.node.monotonic() > _FURTHEST_AHEAD_S and kernel.current:
            kernel.hold("a processor", _FURTHEST_AHEAD_S)
        self.readings += 1
        self._last_s = max(self._last_s, kernel.node.monotonic()) + self._reading_s
        return self._last_s

    def outlast(self, timeout_s: float) -> float:
        """Returns how long to wait for the clock to show more than the timeout."""
        if timeout_s <= 0:
            return 0.0
        if timeout_s > threading.TIMEOUT_MAX:
            raise OverflowError("timestamp out of range for platform time_t")
        return timeout_s + _TIMER_SLACK_S + self.ahead_s()

    def ahead_s(self) -> float:
        """How far the latest reading is ahead of simulated time."""
        return max(0.0, self._last_s - self._kernel.node.monotonic())


def install() -> None:
    def read(process: Any, clock: int | None = None) -> Any:
        is_wall = clock is not None and clock == time.CLOCK_REALTIME
        return process.now() if is_wall else process.clock.read()

    for name in ("monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime"):
        if hasattr(time, name):
            ambient.replace(time, name, read)
            ambient.replace(time, f"{name}_ns", lambda *args: round(read(*args) * 1e9))
