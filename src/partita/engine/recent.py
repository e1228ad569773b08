"""Keeps the latest events of a cluster that stays up, in bounded memory."""

from collections import deque
from collections.abc import Hashable
from itertools import islice

from partita.model.limits import RECENT_BYTES, RECENT_EVENTS
from partita.model.trace import (
    Abort,
    Event,
    Inject,
    Invoke,
    Lift,
    Log,
    Protos,
    Report,
    Return,
    Send,
)

_KEPT_BYTES = 4096


class RecentEvents:
    """The latest events, and those older ones that still tell a state.

    These are the faults that hold, and each node's last reports and last calls.

    It also keeps a program's `Protos`, without which its messages cannot be read.
    """

    def __init__(self, count: int = 0) -> None:
        self.count = count
        """How many events there have been."""
        self._latest: deque[Event] = deque()
        self._bytes = 0
        self._older: dict[Hashable, Event] = {}

    def add(self, event: Event) -> None:
        self.count += 1
        self._latest.append(event)
        self._bytes += _size(event)
        while len(self._latest) > RECENT_EVENTS or self._bytes > RECENT_BYTES:
            self._bytes -= _size(oldest := self._latest.popleft())
            self._age(oldest)

    def events(self) -> list[Event]:
        return [*self._older.values(), *self._latest]

    def after(self, count: int) -> list[Event] | None:
        """Returns all but the first `count` events, or None if some of them are gone."""
        if not 0 <= (new := self.count - count) <= len(self._latest):
            return None
        return list(islice(reversed(self._latest), new))[::-1]

    def _age(self, event: Event) -> None:
        key: Hashable
        if isinstance(event, Protos):
            key = Protos
        elif isinstance(event, Report):
            key = Report, event.node, event.type
        elif isinstance(event, Invoke | Return | Abort):
            key = type(event).__name__, event.node
        elif isinstance(event, Inject | Lift):
            fault = event.fault
            if fault.kind == "heal":
                self._older = {k: e for k, e in self._older.items() if not _is_on_links(e)}
                return
            replaces = fault.kind == "partition" or fault.node is not None
            key = (fault.kind, fault.node) if replaces else fault
        else:
            return
        self._older.pop(key, None)
        if _size(event) <= _KEPT_BYTES and not isinstance(event, Lift):
            self._older[key] = event


def _is_on_links(event: Event) -> bool:
    return isinstance(event, Inject) and event.fault.node is None


def _size(event: Event) -> int:
    if isinstance(event, Send | Report | Invoke | Return):
        return len(event.data)
    return len(event.text) if isinstance(event, Log) else 0
