"""What a report draws of a ring, and what a sweep measures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from partita.kit import History, Injected, Reported, in_order
from partita.kit.figures import Edge, Figure, Phase, means
from partita.problems.dht.calls import KEY_RPCS, MEMBERSHIP_RPCS, has_joined, traffic_of
from partita.problems.dht.ring_checker import checker_of
from partita.v1.dht.dht_pb2 import Table

_MOST_NODES_WITH_FINGERS = 64
"""On a larger ring, fingers would hide all else."""
_MOST_FINGERS = 32
_STYLES: dict[str, Literal["thin", "dashed"]] = {"successor": "thin", "finger": "dashed"}


def figures(history: History) -> Iterator[Figure]:
    yield from _pointers(history)
    for call, traffic in traffic_of(history).items():
        for before, hop in zip(traffic.path, traffic.hops, strict=False):
            yield Edge(hop.at, call.ended_at, before, hop.to, "lookup", "strong")
        if call.rpc in MEMBERSHIP_RPCS:
            doing = "joining" if call.rpc == "Join" else "leaving"
            yield Phase(call.at, call.node, doing, strong=True)
            if call.returned_at is not None:
                yield Phase(call.returned_at, call.node, "" if has_joined(call) else "outside")


def _pointers(history: History) -> Iterator[Edge]:
    """Yields an edge for each successor and finger, for as long as a node's table has it."""
    with_fingers = len(history.nodes) <= _MOST_NODES_WITH_FINGERS
    drawn_since: defaultdict[int, dict[tuple[int, str], int]] = defaultdict(dict)
    events: list[Reported[Table] | Injected] = in_order(
        history.reports(Table), history.faults("crash")
    )
    for event in events:
        node, pointers = event.node, dict[int, str]()
        if isinstance(event, Reported):
            if with_fingers:
                pointers |= dict.fromkeys(event.message.fingers[:_MOST_FINGERS], "finger")
            pointers |= dict.fromkeys(event.message.successors[:1], "successor")
            pointers.pop(node, None)
        old = drawn_since[node]
        drawn_since[node] = {pointer: old.pop(pointer, event.at) for pointer in pointers.items()}
        for (to, text), since in old.items():
            yield Edge(since, event.at, node, to, text, _STYLES[text])
    for node, left in drawn_since.items():
        for (to, text), since in left.items():
            yield Edge(since, None, node, to, text, _STYLES[text])


def measures(history: History) -> dict[str, float]:
    """Returns means. A search whose own node crashed is left out, and one still open has failed."""
    if history.scenario.own_protocol:
        return {}  # These all come from Chord's messages and reports.
    traffic, checker = traffic_of(history), checker_of(history)
    lookups = [call for call in history.calls(*KEY_RPCS) if call.returned and call.request.ticket]
    searches = [call for call in history.calls("Get") if call.returned or call.is_open]
    joins = [call for call in history.calls("Join") if call.returned]
    samples: dict[str, list[float]] = {
        "hops per lookup": [len(traffic[call].hops) for call in lookups],
        "messages per search": [traffic[call].messages for call in searches],
        "searches that succeed (%)": [
            100 if call in checker.successful_gets else 0 for call in searches
        ],
        "messages per join": [traffic[call].messages for call in joins],
        "time to heal (s)": [] if checker.healing_s is None else [checker.healing_s],
    }
    return means(samples)
