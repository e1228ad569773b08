"""Things to do at given times. The simulator and the hub each turn one."""

from collections.abc import Callable
from heapq import heappush
from itertools import count
from typing import Any

Entry = tuple[Any, ...]
"""(due, order, action, ...). When it is due, `action` is called with the entry itself."""


class EventQueue:
    """Entries that are due together keep the order in which they were first added, so one that
    is put back after its time goes ahead of all that came later."""

    __slots__ = ("entries", "now", "order")

    def __init__(self) -> None:
        self.now = 0.0
        self.entries: list[Entry] = []
        self.order = count()

    def add(self, due_s: float, action: Callable[[Entry], None], *details: Any) -> None:
        heappush(self.entries, (due_s, next(self.order), action, *details))

    def put_back(self, entries: list[Entry]) -> None:
        while entries:
            heappush(self.entries, entries.pop())
