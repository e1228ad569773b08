"""Decides when one more cluster may start, from what the machine has to spare."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from math import ceil
from pathlib import Path
from time import monotonic

import psutil

_POLL_S = 0.05
_SHORT_WINDOW_S, _LONG_WINDOW_S = 0.15, 1.0
_KEPT_SAMPLES = 40
_SPARE_CORES = 0.6
_SPARE_BYTES = 512 << 20
_CLUSTERS_PER_CORE, _MOST_CLUSTERS = 6, 48
_LEAST_CLUSTERS = 4
"""So many run even on a machine with no processor to spare, or a check would never end."""
_DRAIN_S = 3.0


def usable_cores() -> int:
    """Returns how many processors this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # The quota is `max` if there is none.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split()
        return min(cores or 1, ceil(int(quota) / int(period)))
    return cores or 1


def usual_clusters() -> int:
    """Returns the most clusters to run at once, unless the user says otherwise."""
    return min(_CLUSTERS_PER_CORE * usable_cores(), _MOST_CLUSTERS)


class IdleCores:
    """Measures how many processors have been idle since some moment."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._samples = deque([(monotonic(), _idle_s())], maxlen=_KEPT_SAMPLES)

    def sample(self) -> None:
        self._samples.append((monotonic(), _idle_s()))

    def over(self, window_s: float) -> float:
        """Returns the mean over the last `window_s`, or since the restart. It is 0 at first."""
        now_s, idle_s = self._samples[-1]
        since_s = now_s - window_s
        earlier = ((at_s, idle) for at_s, idle in reversed(self._samples) if at_s <= since_s)
        then_s, idle_then_s = next(earlier, self._samples[0])
        return (
            (idle_s - idle_then_s) / (now_s - then_s) if now_s - then_s >= _SHORT_WINDOW_S else 0.0
        )


def _idle_s() -> float:
    times = psutil.cpu_times(percpu=True)
    own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(times))
    return float(sum(times[core].idle for core in own if core < len(times)))


class Admission:
    """Lets clusters start in the order in which they ask."""

    def __init__(self, limit: int, *, adapts: bool) -> None:
        """Unless it `adapts`, there are `limit` clusters at once whatever the load."""
        self.running = 0
        self.leaves_room = False
        """Processors must have been idle on average, and not only just now."""
        self._limit, self._adapts = limit, adapts
        self._starting, self._most_starting = 0, max(1, usable_cores() // 2)
        self._idle, self._admitted_s = IdleCores(), 0.0
        self._queue, self._reruns, self._exclusive = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()

    @asynccontextmanager
    async def turn(self, *, rerun: bool = False) -> AsyncIterator[Callable[[], None]]:
        """Waits for room. The block calls what it is given once its nodes have started.

        A `rerun` belongs to the block of `alone`, and passes all that waits.
        """
        async with self._reruns if rerun else self._queue:
            while not self._has_room(rerun):
                await asyncio.sleep(_POLL_S)
        self.running += 1
        self._starting += 1
        self._admitted_s, starting = monotonic(), True
        self._idle.restart()  # This cluster changes the load.

        def started() -> None:
            nonlocal starting
            if starting:
                self._starting -= 1
            starting = False

        try:
            yield started
        finally:
            started()
            self.running -= 1

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Admits only reruns, after a wait for the other clusters to end.

        The wait is bounded: a run that takes longer is mostly asleep, waiting for a timeout.
        """
        async with self._exclusive:
            deadline_s = monotonic() + _DRAIN_S
            while self.running and monotonic() < deadline_s:
                await asyncio.sleep(_POLL_S)
            yield

    def _has_room(self, rerun: bool) -> bool:
        if self.running >= self._limit or (self._exclusive.locked() and not rerun):
            return False
        if not self.running:
            return True
        if self._adapts and psutil.virtual_memory().available < _SPARE_BYTES:
            return False
        self._idle.sample()
        spare = (
            self._idle.over(_LONG_WINDOW_S if self.leaves_room else _SHORT_WINDOW_S) >= _SPARE_CORES
        )
        if self._starting >= self._most_starting:
            # A start takes all processors, unless it waits for Docker or the program sleeps.
            return spare and self._starting < 2 * self._most_starting
        overdue = monotonic() - self._admitted_s > _LONG_WINDOW_S or not self.leaves_room
        return spare or not self._adapts or (overdue and (rerun or self.running < _LEAST_CLUSTERS))
