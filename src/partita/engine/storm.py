"""Tells a storm from a busy run: much output while no client call finishes."""

from partita.model.limits import STORM_BYTES, STORM_WINDOW_S, storm_messages


class StormGauge:
    __slots__ = ("_bytes", "_count", "_limit", "_since_s")

    def __init__(self, nodes: int) -> None:
        self._limit = storm_messages(nodes)
        self.reset(0.0)

    def reset(self, now_s: float) -> None:
        self._count, self._bytes, self._since_s = 0, 0, now_s

    def prolong(self, now_s: float) -> None:
        self._since_s = now_s

    def rages(self, now_s: float, size: int) -> bool:
        """Count one more output."""
        if now_s - self._since_s > STORM_WINDOW_S:
            self.reset(now_s)
        self._count += 1
        self._bytes += size
        return self._count > self._limit or self._bytes > STORM_BYTES

    def __str__(self) -> str:
        if self._count > self._limit:
            return f"{self._limit:,} messages"
        return f"{STORM_BYTES >> 20} MiB of messages"
