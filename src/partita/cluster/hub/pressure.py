"""Tells whether the machine had a processor to spare. If it had, a slow node is to blame."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from time import monotonic

_KEPT_SAMPLES = 200
_SPARE_PROCESSORS = 0.5


def _linux_idle_s() -> float:
    with Path("/proc/stat").open(encoding="ascii") as file:
        return int(file.readline().split()[4]) / os.sysconf("SC_CLK_TCK")


class Pressure:
    """Recent samples of the processors' idle time."""

    def __init__(self, idle_s: Callable[[], float] = _linux_idle_s) -> None:
        """`idle_s` says how long the processors have had nothing to do."""
        self._idle_s = idle_s
        self._samples: deque[tuple[float, float]] = deque(maxlen=_KEPT_SAMPLES)

    def sample(self) -> None:
        self._samples.append((monotonic(), self._idle_s()))

    def was_full(self, seconds: float) -> bool:
        """Returns whether no processor was spare over the last so many seconds."""
        if not self._samples:
            self.sample()
        now_s, idle_s = monotonic(), self._idle_s()
        earlier = (
            (at_s, idle) for at_s, idle in reversed(self._samples) if at_s <= now_s - seconds
        )
        then_s, idle_then_s = next(earlier, self._samples[0])
        return idle_s - idle_then_s <= _SPARE_PROCESSORS * (now_s - then_s)
