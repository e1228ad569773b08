"""Stretches of a run in which no timer has cause to fire, even if other stretches had faults."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from math import inf
from typing import NamedTuple

from partita.engine.history import History
from partita.kit.programs import backoff_s
from partita.model.trace import Calm, Deliver, Drop, DropReason, Inject, Lift
from partita.model.units import Span


class Spans:
    """Stretches of time, indexed so that an overlap with any of them is quick to find."""

    def __init__(self, spans: Iterable[Span]) -> None:
        ordered = sorted(spans)
        self._starts_s = [start_s for start_s, _ in ordered]
        self._latest_ends_s = list(accumulate((end_s for _, end_s in ordered), max))

    def overlap(self, since_s: float, until_s: float) -> bool:
        """Returns True if any of them overlaps the stretch between these times."""
        begun = bisect_right(self._starts_s, until_s)
        return begun > 0 and self._latest_ends_s[begun - 1] >= since_s

    def over_at(self, time_s: float) -> float:
        """Returns when all those that have begun by then have ended, or `-inf` if none has."""
        begun = bisect_right(self._starts_s, time_s)
        return self._latest_ends_s[begun - 1] if begun else -inf


class Trip(NamedTuple):
    """A message's time under way. One that neither arrived nor was dropped ends at infinity."""

    sent_s: float
    ended_s: float
    dropped: DropReason | None = None


def trips(history: History) -> Iterator[Trip]:
    """Yields the trip of each message, or of its first copy."""
    under_way = dict(history.send_by_number)
    for _, deliver in history.all(Deliver):
        if send := under_way.pop(deliver.message, None):
            yield Trip(send.time, deliver.time)
    for _, drop in history.all(Drop):
        if send := under_way.pop(drop.message, None):
            yield Trip(send.time, drop.time, drop.reason)
    yield from (Trip(send.time, inf) for send in under_way.values())


class Quiet:
    """A stretch is quiet if every node was up, no fault held on the network, the machine did
    not stall, and no message was lost or took more than `quick_s`. A node that restarts counts as
    down for `recovery_s` more, and in an ordinary program until its peers have reconnected."""

    def __init__(self, history: History, quick_s: float, recovery_s: float = 0.0) -> None:
        slow = (
            (trip.sent_s, trip.ended_s)
            for trip in trips(history)
            if trip.dropped or trip.ended_s - trip.sent_s > quick_s
        )
        self._disturbed = Spans([*_faults(history, recovery_s), *_link_faults(history), *slow])

    def between(self, since_s: float, until_s: float) -> bool:
        """Returns True if the whole stretch between these times was quiet."""
        return not self._disturbed.overlap(since_s, until_s)


def _faults(history: History, recovery_s: float) -> Iterator[Span]:
    down_since_s: dict[int, float] = {}
    for _, inject in history.all(Inject):
        kind, node = inject.fault.kind, inject.fault.node
        if node is None:
            continue
        if kind in ("crash", "pause"):
            down_since_s.setdefault(node, inject.time)
        elif kind in ("restart", "resume"):
            since_s = down_since_s.pop(node, -inf)
            unreached_s = backoff_s(history, inject.time - max(since_s, 0.0))
            yield since_s, inject.time + unreached_s + recovery_s
    yield from ((since_s, inf) for since_s in down_since_s.values())
    yield from ((stall.time - stall.seconds, stall.time) for stall in history.stalls)
    if history.scenario.network.direct and history.scenario.network.loss:
        yield -inf, inf
    elif history.of_program and history.scenario.network.loss:  # Lost empty replies do not show.
        yield -inf, min((calm.time for _, calm in history.all(Calm)), default=inf)


def _link_faults(history: History) -> Iterator[Span]:
    """Each fault of the network, until it is lifted, healed or calmed."""
    holding: list[Inject] = []
    for _, event in history.merged(Inject, Lift, Calm):
        if isinstance(event, Lift):
            ended = [each for each in holding if each.fault == event.fault][:1]
        elif not isinstance(event, Inject):
            ended = [each for each in holding if each.fault.kind not in ("cut", "partition")]
        elif event.fault.kind == "heal":
            ended = list(holding)
        else:
            if event.fault.node is None:
                holding.append(event)
            continue
        for each in ended:
            holding.remove(each)
            yield each.time, event.time
    yield from ((each.time, inf) for each in holding)
