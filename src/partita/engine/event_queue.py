"""Holds the actions that are due at given times. The simulator and the hub each run one queue."""

from collections.abc import Callable
from heapq import heappush
from itertools import count
from typing import Any

Entry = tuple[Any, ...]
"""(due, order, action, *details). When it is due, `action` is called with the entry itself.

It is a plain tuple because the simulator makes one for every message and timer.
"""


class EventQueue:
    """A heap of timed actions, with the current time.

    Entries that are due together keep the order in which they were first added, so one that is put
    back after its time goes ahead of all that came later.
    """

    __slots__ = ("entries", "now", "order")

    def __init__(self) -> None:
        self.now = 0.0
        self.entries: list[Entry] = []
        self.order = count()

    def add(self, due_s: float, action: Callable[[Entry], None], *details: Any) -> None:
        heappush(self.entries, (due_s, next(self.order), action, *details))

    def put_back(self, entries: list[Entry]) -> None:
        """Moves entries that were taken out back into the queue, and empties the list."""
        while entries:
            heappush(self.entries, entries.pop())
