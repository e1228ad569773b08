"""What reports and sweeps show of the search engine."""

from collections.abc import Iterator
from statistics import fmean

from google.protobuf.message import Message

from partita.kit import History, in_order
from partita.kit.figures import Edge, Figure, Phase
from partita.problems.three_tier.tiers import tiers_of
from partita.v1.three_tier.three_tier_pb2 import Request, Select, Update

_HOPS: dict[type[Message], str] = {Request: "request", Update: "write", Select: "read"}


def figures(history: History) -> Iterator[Figure]:
    if not history.events:
        return
    for role, nodes in tiers_of(history.nodes)._asdict().items():
        yield from (Phase(0, node, role) for node in nodes)
    for delivered in in_order(*(history.deliveries(kind) for kind in _HOPS)):
        sent = delivered.sent
        if sent.node != sent.to and sent.at < delivered.at:
            hop = _HOPS[type(sent.message)]
            yield Edge(sent.at, delivered.at, sent.node, sent.to, hop, "strong")


def measures(history: History) -> dict[str, float]:
    times = [1000 * (returned.time - returned.call.time) for returned in history.returns()]
    return {"call time (ms)": fmean(times), "longest call (ms)": max(times)} if times else {}
