"""Whether the machine had a processor to spare. If it had, a slow node has itself to blame."""

import os
from collections import deque
from pathlib import Path
from time import monotonic

_KEPT_SAMPLES = 200
_SPARE_PROCESSORS = 0.5


class Pressure:
    """Reads Linux's own count, so only a hub in a container has one."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=_KEPT_SAMPLES)

    def sample(self) -> None:
        with Path("/proc/stat").open(encoding="ascii") as file:
            idle_s = int(file.readline().split()[4]) / os.sysconf("SC_CLK_TCK")
        self._samples.append((monotonic(), idle_s))

    def was_full(self, seconds: float) -> bool:
        """For that long, up to now."""
        self.sample()
        now_s, idle_s = self._samples[-1]
        earlier = (each for each in reversed(self._samples) if each[0] <= now_s - seconds)
        then_s, idle_then_s = next(earlier, self._samples[0])
        return idle_s - idle_then_s <= _SPARE_PROCESSORS * (now_s - then_s)
