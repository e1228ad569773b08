"""Pauses, stalls and clock faults, which make a node's timers seem early or late in a trace."""

from collections import defaultdict
from math import inf
from typing import NamedTuple

from partita.engine.history import History, per_history
from partita.model.faults import Clock
from partita.model.trace import Inject, Stall

ROUNDING_S = 1e-6
_AFTERMATH_S = 0.1
"""What a node did before a holdup can enter the trace this long after it."""


class _Holdup(NamedTuple):
    since_s: float
    until_s: float
    seconds: float
    drift: float = 0.0


def lost_s(history: History, node: int, since_s: float, until_s: float) -> float:
    """The most by which the node's own measure of this stretch can differ from the trace's."""
    by_node, total_s = _holdups(history), ROUNDING_S
    for each in (*by_node.get(node, ()), *by_node.get(None, ())):
        if each.since_s <= until_s and since_s <= each.until_s + _AFTERMATH_S:
            overlap_s = max(0.0, min(until_s, each.until_s) - max(since_s, each.since_s))
            total_s += each.seconds + each.drift * overlap_s
    return total_s


@per_history
def _holdups(history: History) -> dict[int | None, list[_Holdup]]:
    """By node. Stalls, which may have met any node, are under None."""
    found: defaultdict[int | None, list[_Holdup]] = defaultdict(list)
    for _, stall in history.all(Stall):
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
    return found
