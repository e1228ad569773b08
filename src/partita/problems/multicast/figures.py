"""Shows deliveries and hold-back times in reports and sweeps."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Reading, Wait
from partita.problems.multicast.arrivals import anything_arrived, arrivals
from partita.problems.multicast.clients import without_topic
from partita.problems.multicast.multicast_log import Delivery, multicast_log

_CAPTION_CHARS = 16
_NOTICEABLE_S = 0.05


def _hold_back(history: History, delivery: Delivery) -> tuple[int, float]:
    """Returns the position at which the delivered message had arrived, and the seconds since."""
    estimate = arrivals(history).estimate(delivery.member.node, delivery.message)
    arrived_at = delivery.at if estimate is None else min(estimate, delivery.at)
    return arrived_at, history.events[delivery.at].time - history.events[arrived_at].time


def figures(history: History) -> Iterator[Figure]:
    for delivery in sorted(multicast_log(history).deliveries, key=lambda each: each.member.node):
        node, name = delivery.member.node, without_topic(delivery.message.text)[:_CAPTION_CHARS]
        arrived_at, held_s = _hold_back(history, delivery)
        yield Caption(delivery.at, name)
        # A real node takes a moment over every message, which is no hold-back.
        if held_s >= _NOTICEABLE_S or anything_arrived(history, node, arrived_at, delivery.at):
            yield Wait(arrived_at, delivery.at, f"holds {name}")
        arrived_s = history.events[arrived_at].time
        yield Reading("Hold-back time (ms)", f"node {node}", arrived_s, 1000 * held_s, style="dots")


def measures(history: History) -> dict[str, float]:
    """Returns the mean time to a delivery, from the client's call and from the arrival."""
    if not (deliveries := multicast_log(history).deliveries):
        return {}
    latency_s = fmean(history.events[at].time - message.call.time for at, _, message in deliveries)
    hold_backs = (_hold_back(history, each) for each in deliveries)
    return {
        "delivery latency (ms)": 1000 * latency_s,
        "hold-back time (ms)": 1000 * fmean(held_s for _, held_s in hold_backs),
    }
