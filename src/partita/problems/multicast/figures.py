"""What reports and sweeps show of a multicast."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Reading, Wait
from partita.kit.trace import Deliver
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.clients import name_of
from partita.problems.multicast.ledger import Delivered, ledger

_CAPTION_CHARS = 16
_NOTICEABLE_S = 0.05


def _stays(history: History) -> Iterator[tuple[Delivered, int, float]]:
    """Each delivery, with the position at which its message had come and the seconds between."""
    routes, events = arrivals(history), history.events
    for each in ledger(history).deliveries:
        came = routes.estimate(each.member.node, each.message)
        came = each.at if came is None else min(came, each.at)
        yield each, came, events[each.at].time - events[came].time


def figures(history: History) -> Iterator[Figure]:
    inputs = defaultdict(list)
    for position, deliver in history.all(Deliver):
        inputs[deliver.node].append(position)
    stays = sorted(_stays(history), key=lambda stay: stay[0].member.node)
    for (position, member, message), came, held_s in stays:
        name, own = name_of(message.text)[:_CAPTION_CHARS], inputs[member.node]
        yield Caption(position, name)
        # A real node takes a moment over every message, which is no hold-back.
        if held_s >= _NOTICEABLE_S or bisect_right(own, came) < bisect_right(own, position):
            yield Wait(came, position, f"holds {name}")
        time_s = history.events[came].time
        yield Reading(
            "Hold-back time (ms)", f"node {member.node}", time_s, 1000 * held_s, style="dots"
        )


def measures(history: History) -> dict[str, float]:
    """Means over all deliveries: from the client's call, and from the message's arrival."""
    events, deliveries = history.events, ledger(history).deliveries
    if not deliveries:
        return {}
    latency_s = fmean(events[each.at].time - events[each.message.at].time for each in deliveries)
    return {
        "delivery latency (ms)": 1000 * latency_s,
        "hold-back time (ms)": 1000 * fmean(held_s for _, _, held_s in _stays(history)),
    }
