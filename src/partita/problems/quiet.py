"""Stretches of a run in which no timer has cause to fire, even if other stretches had faults."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from math import inf

from partita.engine.history import History
from partita.model.trace import Calm, Deliver, Drop, Inject, Lift, Stall
from partita.model.units import Span


class Quiet:
    """A stretch is quiet if every node was up, no fault held on the network, the machine did
    not stall, and no message was lost or took more than `quick_s`. A node that restarts counts as
    down for `recovery_s` more."""

    def __init__(self, history: History, quick_s: float, recovery_s: float = 0.0) -> None:
        spans = sorted(
            [
                *_faults(history, recovery_s),
                *_link_faults(history),
                *_slow_messages(history, quick_s),
            ]
        )
        self._starts_s = [start_s for start_s, _ in spans]
        self._latest_ends_s = list(accumulate((end_s for _, end_s in spans), max))

    def between(self, since_s: float, until_s: float) -> bool:
        begun = bisect_right(self._starts_s, until_s)
        return not begun or self._latest_ends_s[begun - 1] < since_s


def _faults(history: History, recovery_s: float) -> Iterator[Span]:
    down_since_s: dict[int, float] = {}
    for _, inject in history.all(Inject):
        kind, node = inject.fault.kind, inject.fault.node
        if node is None:
            continue
        if kind in ("crash", "pause"):
            down_since_s.setdefault(node, inject.time)
        elif kind in ("restart", "resume"):
            yield down_since_s.pop(node, -inf), inject.time + recovery_s
    yield from ((since_s, inf) for since_s in down_since_s.values())
    yield from ((stall.time - stall.seconds, stall.time) for _, stall in history.all(Stall))
    if history.scenario.network.direct and history.scenario.network.loss:
        yield -inf, inf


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


def _slow_messages(history: History, quick_s: float) -> Iterator[Span]:
    under_way = dict(history.sends)
    for _, deliver in history.all(Deliver):
        send = under_way.pop(deliver.message, None)
        if send and deliver.time - send.time > quick_s:
            yield send.time, deliver.time
    for _, drop in history.all(Drop):
        if send := under_way.pop(drop.message, None):
            yield send.time, drop.time
    yield from ((send.time, inf) for send in under_way.values())
