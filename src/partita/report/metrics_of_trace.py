"""Derives the main metrics of a simulated run from its trace, as there is nothing to scrape."""

from collections import Counter
from collections.abc import Iterable, Iterator

from partita.engine.links import ActiveFault
from partita.model.trace import (
    Abort,
    Calm,
    Deliver,
    Drop,
    Event,
    Inject,
    Invoke,
    Lift,
    Report,
    Return,
    Send,
)
from partita.report.fault_tracker import FaultTracker

Key = tuple[str, tuple[tuple[str, str], ...]]
"""A series: its name and its labels."""
Counted = Send | Deliver | Drop | Report | Invoke | Return | Abort | Inject | Lift


def samples_of(events: Iterable[Event]) -> Iterator[tuple[float, Key, float]]:
    """Yields a sample for each change. Unlike a real node's, counters outlast a restart."""
    totals: dict[Key, float] = {}
    for time, key, amount in _changes(events):
        totals[key] = total = totals.get(key, 0) + amount
        yield time, key, total


def _changes(events: Iterable[Event]) -> Iterator[tuple[float, Key, float]]:
    types: dict[int, str] = {}
    began: dict[int, float] = {}
    tracker = FaultTracker()
    for event in events:
        time = event.time
        if isinstance(event, Send) and event.node != event.to:
            types[event.message] = event.type
            yield time, _key("messages_sent_total", event.node, type=event.type), 1
        elif isinstance(event, Deliver) and event.message in types:
            yield time, _key("messages_received_total", event.node, type=types[event.message]), 1
        elif isinstance(event, Drop) and event.message in types:
            yield time, _key("messages_dropped_total", None, reason=event.reason), 1
        elif isinstance(event, Report):
            yield time, _key("reports_total", event.node, type=event.type), 1
        elif isinstance(event, Invoke):
            began[event.call] = time
            yield time, _key("calls_open", event.node), 1
        elif isinstance(event, Return | Abort) and event.call in began:
            took_s = time - began.pop(event.call)
            yield time, _key("calls_open", event.node), -1
            if isinstance(event, Return):
                yield time, _key("call_duration_seconds_count", event.node, rpc=event.rpc), 1
                yield time, _key("call_duration_seconds_sum", event.node, rpc=event.rpc), took_s
        elif isinstance(event, Inject | Lift | Calm):
            begun, ended = tracker.hear(event)
            change = _by_kind(begun)
            change.subtract(_by_kind(ended))
            yield from ((time, key, amount) for key, amount in change.items() if amount)


def _by_kind(faults: Iterable[ActiveFault]) -> Counter[Key]:
    return Counter(_key("faults_active", a.fault.node, kind=a.fault.kind) for a in faults)


def _key(name: str, node: int | None, **labels: str) -> Key:
    return f"partita_{name}", (*([] if node is None else [("node", str(node))]), *labels.items())
