"""Pauses, stalls and clock faults, which make a node's timers seem early or late in a trace."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate
from math import inf
from typing import NamedTuple

from partita.engine.history import History, per_history
from partita.model.faults import Clock
from partita.model.trace import Inject

ROUNDING_S = 1e-6
EARLY_SHARE = 0.9
"""A timer may seem to fire after only this share of its time."""
_AFTERMATH_S = 0.1
"""What a node did before a holdup can enter the trace this long after it."""


class _Holdup(NamedTuple):
    since_s: float
    until_s: float
    seconds: float
    drift: float = 0.0


class _Timeline:
    """Holdups in the order of their starts, so that those of one stretch are quick to find."""

    def __init__(self, holdups: list[_Holdup]) -> None:
        self._holdups = sorted(holdups)
        self._starts_s = [each.since_s for each in self._holdups]
        self._latest_ends_s = list(accumulate((each.until_s for each in self._holdups), max))

    def lost_s(self, since_s: float, until_s: float) -> float:
        earliest_s, total_s = since_s - _AFTERMATH_S, 0.0
        first = bisect_left(self._latest_ends_s, earliest_s)
        for each in self._holdups[first : bisect_right(self._starts_s, until_s)]:
            if each.until_s >= earliest_s:
                total_s += each.seconds
                if each.drift:
                    overlap_s = min(until_s, each.until_s) - max(since_s, each.since_s)
                    total_s += each.drift * max(0.0, overlap_s)
        return total_s


def lost_s(history: History, node: int, since_s: float, until_s: float) -> float:
    """Returns the most by which the node's measure of this stretch can differ from the trace's."""
    by_node = _holdups(history)
    timelines = (by_node[key] for key in (node, None) if key in by_node)
    return ROUNDING_S + sum(each.lost_s(since_s, until_s) for each in timelines)


@per_history
def _holdups(history: History) -> dict[int | None, _Timeline]:
    """By node. Stalls, which may have met any node, are under None."""
    found: defaultdict[int | None, list[_Holdup]] = defaultdict(list)
    for stall in history.stalls:
        found[None].append(_Holdup(stall.time - stall.seconds, stall.time, stall.seconds))
    paused_s: dict[int | None, float] = {}
    clocks: dict[int | None, tuple[float, Clock]] = {}
    for _, inject in history.all(Inject):
        fault, now_s = inject.fault, inject.time
        if fault.kind == "pause":
            paused_s.setdefault(fault.node, now_s)
        elif fault.kind in ("resume", "crash") and fault.node in paused_s:
            since_s = paused_s.pop(fault.node)
            found[fault.node].append(_Holdup(since_s, now_s, now_s - since_s))
        elif fault.clock:
            since_s, old = clocks.get(fault.node, (now_s, Clock()))
            clocks[fault.node] = now_s, Clock(fault.clock.offset_s, fault.clock.drift, now_s)
            step_s = abs(clocks[fault.node][1].read(now_s) - old.read(now_s))
            found[fault.node] += [
                _Holdup(since_s, now_s, 0.0, abs(old.drift)),
                _Holdup(now_s, now_s, step_s),
            ]
    for node, since_s in paused_s.items():
        found[node].append(_Holdup(since_s, inf, inf))
    for node, (since_s, clock) in clocks.items():
        found[node].append(_Holdup(since_s, inf, 0.0, abs(clock.drift)))
    return {node: _Timeline(holdups) for node, holdups in found.items()}
