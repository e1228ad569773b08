"""Keeps chosen messages waiting until a test or a replay admits them."""

from collections import Counter

from partita.engine.backend import Pattern
from partita.engine.event_queue import Entry
from partita.engine.fabric import Fabric
from partita.model.trace import Send


class Gate:
    """Holds the messages that match a pattern. On FIFO links, those behind them wait too."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._patterns: list[Pattern] = []
        self._waiting: list[Entry] = []
        self._admitted: Counter[int] = Counter()

    def hold(self, pattern: Pattern) -> None:
        self._patterns.append(pattern)
        self._fabric.intercept(self._catch)

    def held(self) -> list[Send]:
        return [send for _, _, _, send, _, _ in self._waiting]

    def admit(self, message: int) -> None:
        self._admitted[message] += 1
        self._reconsider()

    def release(self) -> None:
        self._patterns.clear()
        self._reconsider()

    def _reconsider(self) -> None:
        self._fabric.queue.put_back(self._waiting)

    def _catch(self, entry: Entry) -> None:
        _, _, _, send, link, _ = entry
        if self._admitted[send.message]:
            self._admitted[send.message] -= 1
        elif any(pattern.matches(send) for pattern in self._patterns) or (
            self._fabric.setup.fifo and any(other is link for _, _, _, _, other, _ in self._waiting)
        ):
            self._waiting.append(entry)
            return
        self._fabric.arrive(entry)
