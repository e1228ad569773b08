"""Detects a message storm: much output while no client call finishes."""

from partita.model.limits import SLOWEST_STORM_RATE, STORM_BYTES, STORM_WINDOW_S, storm_messages

OVERLOADED = "the nodes could not keep up with their messages"


class StormDetector:
    __slots__ = ("_began_s", "_bytes", "_count", "_limit", "_since_s", "_window_s")

    def __init__(self, nodes: int, timer_speed: float = 1.0) -> None:
        """`timer_speed` is how much faster than the run's clock the nodes' own timers may go."""
        self._limit, self._window_s = storm_messages(nodes), STORM_WINDOW_S / timer_speed
        self.reset(0.0)

    def reset(self, now_s: float) -> None:
        self._count = self._bytes = 0
        self._since_s = self._began_s = now_s

    def prolong(self, now_s: float, slowdown: float = 1.0) -> bool:
        """Keeps the window open while real nodes are behind, since they hold a storm back.

        Timers alone would fill a window that stayed open for ever. So once the output has been
        too slow for a storm, even by a factor of `slowdown`, it starts anew and returns False.
        """
        if now_s - self._since_s > self._window_s:
            self.reset(now_s)
        elif now_s - self._began_s > slowdown * self._limit / SLOWEST_STORM_RATE:
            self.reset(now_s)
            return False
        self._since_s = now_s
        return True

    def add_output(self, now_s: float, size: int) -> bool:
        """Counts one output of a node, and returns True if there is now a storm."""
        if now_s - self._since_s > self._window_s:
            self.reset(now_s)
        self._count += 1
        self._bytes += size
        return self._count > self._limit or self._bytes > STORM_BYTES

    def __str__(self) -> str:
        if self._count > self._limit:
            return f"{self._limit:,} messages"
        return f"{STORM_BYTES >> 20} MiB of messages"
