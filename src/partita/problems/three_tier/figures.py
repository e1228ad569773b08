"""What reports and sweeps show of the search engine."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Edge, Figure, Phase
from partita.kit.trace import Deliver
from partita.problems.three_tier.calls import calls_of

_HOPS = {"Request": "request", "Update": "write", "Select": "read"}


def figures(history: History) -> Iterator[Figure]:
    for role, nodes in calls_of(history).tiers._asdict().items() if history.events else ():
        yield from (Phase(0, node, role) for node in nodes)
    sent_at = {send.message: at for at, send in history.peer_sends if send.type in _HOPS}
    for at, deliver in history.all(Deliver):
        if sent_at.get(deliver.message, at) < at:
            send = history.send_by_number[deliver.message]
            hop = _HOPS.get(send.type, "request")
            yield Edge(sent_at[send.message], at, send.node, send.to, hop, "strong")


def measures(history: History) -> dict[str, float]:
    events = history.events
    times = [
        1000 * (events[call.last].time - events[call.at].time)
        for call in calls_of(history).all
        if call.page is not None
    ]
    return {"call time (ms)": fmean(times), "longest call (ms)": max(times)} if times else {}
