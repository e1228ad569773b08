"""Finds the messages of a run in real time that took longer than their link and faults explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from partita.engine.history import History
from partita.engine.links import longest_hold_back_s
from partita.engine.spec import Algorithm
from partita.model.faults import Fault, Network
from partita.model.trace import Calm, Deliver, Inject, Lift, Send
from partita.report.fault_tracker import FaultTracker

_USUAL_OVERHEAD_S = 0.005
"""What a real message may add to its link's delay, unless half of that delay is more."""


@dataclass(frozen=True)
class LateMessages:
    """How many of a run's messages were late, and the worst of them."""

    count: int
    delivered: int
    took_s: float
    """The time of the message that was most overdue."""
    link_s: float
    """The most that its link was set to take."""


class _Trip(NamedTuple):
    took_s: float
    link_s: float


def late_messages(algorithm: Algorithm, history: History) -> LateMessages | None:
    """Sums up the late messages of a run, or returns None if it had none."""
    if history.scenario.network.direct:  # No delay is set there.
        return None
    late = [trip for trip in _trips(algorithm, history) if _is_late(trip)]
    if not late:
        return None
    worst = max(late, key=lambda trip: trip.took_s - trip.link_s)
    delivered = len({event.message for _, event in history.all(Deliver)})
    return LateMessages(len(late), delivered, round(worst.took_s, 6), round(worst.link_s, 6))


def _is_late(trip: _Trip) -> bool:
    return trip.took_s - trip.link_s > max(_USUAL_OVERHEAD_S, trip.link_s / 2)


def _trips(algorithm: Algorithm, history: History) -> Iterator[_Trip]:
    """The first arrival of each message that no cut or pause held up."""
    tracker, faults = FaultTracker(), list[Fault]()
    ended: list[Fault] = []
    under_way: dict[int, tuple[Send, float, int]] = {}
    busy_until_s: dict[tuple[int, int], float] = {}
    for _, event in history.merged(Send, Deliver, Inject, Lift, Calm):
        if isinstance(event, Send):
            # A message may have to stay behind an earlier one that a fault had slowed.
            link = event.node, event.to
            due_s = event.time + _longest_delay_s(history.scenario.network, faults, event)
            busy_until_s[link] = max(due_s, busy_until_s.get(link, 0))
            if event.node != event.to and event.type not in algorithm.idle_messages:
                under_way[event.message] = event, busy_until_s[link] - event.time, len(ended)
        elif isinstance(event, Deliver):
            if event.message in under_way:
                send, link_s, ended_before = under_way.pop(event.message)
                if not any(_holds_up(fault, send) for fault in ended[ended_before:]):
                    yield _Trip(event.time - send.time, link_s)
        else:
            _, just_ended = tracker.hear(event)
            ended += [active.fault for active in just_ended]
            faults = tracker.faults


def _longest_delay_s(network: Network, faults: list[Fault], send: Send) -> float:
    _, delay_s = network.delay
    reordered, duplicated = bool(network.reorder), bool(network.duplicate)
    for fault in faults:
        if fault.node is None and fault.covers(send.node, send.to):
            if fault.delay:
                _, delay_s = fault.delay
            reordered = reordered or fault.kind == "reorder"
            duplicated = duplicated or fault.kind == "duplicate"
    longest_s = 2 * delay_s if duplicated else delay_s  # The second copy is delayed again.
    return longest_s + longest_hold_back_s(delay_s) if reordered else longest_s


def _holds_up(fault: Fault, send: Send) -> bool:
    if fault.kind == "pause":
        return fault.node == send.to
    return fault.kind in ("partition", "cut") and fault.covers(send.node, send.to)
