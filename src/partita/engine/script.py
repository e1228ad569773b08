"""Reduces a run to the order of its steps, without times or ids, so that runs can be compared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from partita.model.trace import Deliver, Event, Inject, Invoke, Report, Return, Send


@dataclass(frozen=True, slots=True)
class Move:
    kind: type[Event]
    node: int | None
    name: str
    """A message type, an rpc or a fault."""
    other: int | None = None
    """The other end of a message."""
    count: int = 0
    """Which of those with the same fields so far. A delivery has its send's count."""
    data: bytes = field(default=b"", compare=False)
    time: float = field(default=0.0, compare=False)

    def __str__(self) -> str:
        return {
            Send: f"node {self.node} sends {self.name} to node {self.other}",
            Deliver: f"node {self.node} gets {self.name} from node {self.other}",
            Invoke: f"{self.name} is called at node {self.node}",
            Return: f"{self.name} returns at node {self.node}",
            Report: f"node {self.node} reports {self.name}",
            Inject: f"the fault `{self.name}` comes",
        }[self.kind]


Script = list[Move]


class MoveReader:
    """Turns one run's events into moves, in order."""

    def __init__(self) -> None:
        self._counts: Counter[object] = Counter()
        self._sends: dict[int, Move] = {}

    def move(self, event: Event) -> Move | None:
        match event:
            case Deliver() if sent := self._sends.get(event.message):
                return Move(Deliver, event.node, sent.name, sent.node, sent.count, b"", event.time)
            case Send():
                self._sends[event.message] = move = self._count(event, event.type, event.to)
                return move
            case Invoke() | Return():
                return self._count(event, event.rpc)
            case Report():
                return self._count(event, event.type)
            case Inject():
                key = Inject, event.fault.node, event.fault.kind
                self._counts[key] += 1
                return Move(*key, None, self._counts[key], b"", event.time)
        return None

    def _count(
        self, event: Send | Invoke | Return | Report, name: str, other: int | None = None
    ) -> Move:
        key = type(event), event.node, name, other
        self._counts[key] += 1
        return Move(*key, self._counts[key], event.data, event.time)


def script_of(events: Sequence[Event]) -> Script:
    return list(filter(None, map(MoveReader().move, events)))


def departure(before: Script, now: Script) -> str:
    """Says in words where two runs first differ. Returns an empty text if they do not."""
    for index, (old, new) in enumerate(zip(before, now, strict=False)):
        place = f"at step {index + 1} of {len(before)} ({new.time:.3f}s)"
        if old != new:
            return f"{place} {new}, where before {old}"
        if old.data != new.data:
            return f"{place} {new}, with other fields than before"
    if len(now) < len(before):
        return f"it ends after step {len(now)} of {len(before)}, where before {before[len(now)]}"
    if len(now) > len(before):
        return f"it goes on after the last step: {now[len(before)]}"
    return ""
