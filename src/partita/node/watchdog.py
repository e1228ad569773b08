"""Turns a solution that never gives way into a verdict with a line number."""

import faulthandler
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic, process_time, sleep
from traceback import walk_stack

from partita.model.limits import MAX_STEP_BLOCKED_S, MAX_STEP_CPU_S
from partita.model.trace import Blame
from partita.node import ambient, blame

_TICK_S, _KEEN_TICK_S = 0.25, 0.05
_WORST_SLOWDOWN = 25
"""A thread that has used some processor time may have wanted this many times as much."""
_LAST_RESORT_CPU_S = MAX_STEP_CPU_S + 1.5
_BLOCKS = (
    f"this call blocked the whole node for {MAX_STEP_BLOCKED_S:g}s. "
    "Wait with asyncio's own sleep, Event, Queue or Lock"
)

_arming = threading.Lock()
_excused = threading.Event()


class ThreadUsage:
    """Measures the thread that made it. Outside Linux, only the whole process can be measured."""

    def __init__(self) -> None:
        self._ran_s: Callable[[], float] = process_time
        self._schedstat: int | None = None
        if sys.platform == "linux":
            clock = time.pthread_getcpuclockid(threading.get_ident())
            self._ran_s = partial(time.clock_gettime, clock)
            with suppress(OSError):
                self._schedstat = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def read(self) -> tuple[float, float]:
        """Returns the seconds for which the thread has run, and has queued for a processor."""
        queued_ns = 0
        if sys.platform == "linux" and self._schedstat is not None:
            queued_ns = int(os.pread(self._schedstat, 100, 0).split()[1])
        return self._ran_s(), queued_ns / 1e9


class StepTimer:
    """Tells a busy loop from a blocking call, however little of a processor the step gets."""

    def __init__(self) -> None:
        self._ran_s = self._blocked_s = 0.0

    def add(self, tick_s: float, ran_s: float, queued_s: float) -> str | None:
        """Counts one more tick of the same step, and returns the complaint if it is too long."""
        self._ran_s += ran_s
        wanted_s = _WORST_SLOWDOWN * ran_s + queued_s
        self._blocked_s = max(0.0, self._blocked_s + tick_s - wanted_s)
        if self._ran_s > MAX_STEP_CPU_S:
            return blame.NEVER_YIELDS
        return _BLOCKS if self._blocked_s > MAX_STEP_BLOCKED_S else None


class Watchdog(threading.Thread):
    """Watches the main thread. `progress` changes whenever that thread finishes a step.

    It counts processor time and its own wake-ups, never the wall clock, so that a paused or
    starved process is not blamed.
    """

    def __init__(
        self,
        progress: Callable[[], object],
        on_stuck: Callable[[Blame], None],
        on_stall: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        super().__init__(name="partita-watchdog", daemon=True)
        self._progress, self._on_stuck, self._on_stall = progress, on_stuck, on_stall
        self._main = threading.get_ident()
        self._usage = ThreadUsage()
        self.off_duty = False
        self.keen = False
        """Short stalls matter, so it wakes often enough to see them."""
        faulthandler.enable(2, all_threads=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGPROF, 2, all_threads=True, chain=True)

    def start(self) -> None:
        _arm_last_resort()  # A loop in C could begin before this thread has had its first turn.
        super().start()

    def run(self) -> None:
        seen, step = None, StepTimer()
        ran_s, queued_s = self._usage.read()
        while True:
            tick_s, last_ran_s, last_queued_s = self._tick(), ran_s, queued_s
            ran_s, queued_s = self._usage.read()
            if (progress := self._progress()) != seen or self.off_duty:
                seen, step = progress, StepTimer()
                continue
            problem = step.add(tick_s, ran_s - last_ran_s, queued_s - last_queued_s)
            if problem and self._report_stuck(problem):
                return

    def _tick(self) -> float:
        tick_s = _KEEN_TICK_S if self.keen else _TICK_S
        _arm_last_resort()
        before_s, before_cpu_s = monotonic(), process_time()
        sleep(tick_s)
        # Time that this process spent computing is the solution's, not the machine's.
        late_s = monotonic() - before_s - tick_s - (process_time() - before_cpu_s)
        if late_s > tick_s:
            self._on_stall(late_s)
        return tick_s

    def _report_stuck(self, message: str) -> bool:
        runtime, frame = ambient.current, sys._current_frames()[self._main]
        if message is _BLOCKS and any(
            outer.f_code.co_name == "_find_and_load" for outer, _ in walk_stack(frame)
        ):
            return False  # A library is being imported from a slow disk.
        if runtime is None or not (frames := blame.stack(runtime.program, frame)):
            return False
        self._on_stuck(Blame("endless-loop", message, frames))
        return True


@contextmanager
def no_last_resort() -> Iterator[None]:
    """Suspends the timer that kills the process, for the harness's own long calls into C."""
    was_armed = any(isinstance(thread, Watchdog) for thread in threading.enumerate())
    with _arming:
        _excused.set()
        if sys.platform == "win32":
            faulthandler.cancel_dump_traceback_later()
        else:
            signal.setitimer(signal.ITIMER_PROF, 0)
    try:
        yield
    finally:
        _excused.clear()
        if was_armed:
            _arm_last_resort()


def _arm_last_resort() -> None:
    """Restarts the timer on which the process dumps its stack and dies.

    It is needed because a loop inside C code starves the watchdog's thread too.
    """
    with _arming:
        if _excused.is_set():
            return
        if sys.platform == "win32":
            faulthandler.dump_traceback_later(_LAST_RESORT_CPU_S * 5, file=2, exit=True)
        else:
            signal.setitimer(signal.ITIMER_PROF, _LAST_RESORT_CPU_S)
