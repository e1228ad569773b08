"""Each router's part in a flood, judged by the copies that it had."""

from collections import deque
from collections.abc import Iterator

from partita.kit import Finding, History, Property, parse
from partita.kit.topology import Link
from partita.kit.trace import Inject
from partita.problems.routing import evidence
from partita.problems.routing.cases import Docket
from partita.problems.routing.checks import judged
from partita.problems.routing.floods import links_of, threshold
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import BROADCAST, Hop, Trip, ledger, one_by_one
from partita.problems.routing.world import World
from partita.v1.routing.flooding_pb2 import Flood, ScopedRequest


def _header(hop: Hop) -> Flood:
    return parse(Flood, hop.send.data)


def asked(trip: Trip) -> ScopedRequest:
    return parse(ScopedRequest, trip.request)


def _is_limited(request: ScopedRequest) -> bool:
    return request.group == BROADCAST and not request.link


def _crashed(history: History) -> set[int | None]:
    """These have forgotten what they had seen."""
    return {e.fault.node for _, e in history.all(Inject) if e.fault.kind == "crash"}


def owed(world: World, trip: Trip) -> dict[int, tuple[int, Link]]:
    """The nodes that should have had it and did not, each with who owed it and where.

    Copies race, and only the first counts. So this goes by the TTL of the one that won.
    """
    request, missed = asked(trip), dict[int, tuple[int, Link]]()
    limited = _is_limited(request)
    firsts = {node: _header(came[0].hop).ttl - 1 for node, came in trip.arrivals.items()}
    ttls = firsts | {trip.source: request.ttl}
    waiting = deque(ttls)
    while waiting:
        node = waiting.popleft()
        if node != trip.source and (limited or not world.is_router(node)):
            continue
        for link in world.links[node].values():
            for other in link.members if limited or ttls[node] > threshold(link) else ():
                if other not in ttls:
                    ttls[other], missed[other] = ttls[node] - 1, (node, link)
                    waiting.append(other)
    return missed


def _coverage(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        trip = case.trip
        for other, (node, link) in owed(case.world, trip).items():
            sent = [hop.at for hop in trip.hops if hop.node == node and other in hop.to]
            at, ttl = trip.at, asked(trip).ttl
            if node != trip.source and node in trip.arrivals:
                at, ttl = trip.arrivals[node][0].at, _header(trip.arrivals[node][0].hop).ttl
            how = "as a limited broadcast" if _is_limited(asked(trip)) else f"with TTL {ttl}"
            did = f"sent it on {link}, but it never came" if sent else f"did not send it on {link}"
            yield Finding(
                f"node {other} never got {trip}. Node {node} had it {how}, and {did}", (at, *sent)
            )


def _forward_once(history: History, found: Docket) -> Iterator[Finding]:
    links, crashed = {link.name: link for link in links_of(history.scenario)}, _crashed(history)
    named: dict[tuple[int, int], Trip] = {}
    for trip in ledger(history).trips.values():
        firsts: dict[tuple[int, str], Hop] = {}
        for hop in trip.hops:
            node, link, number = hop.node, links.get(hop.link), _header(hop).id
            if node in crashed:
                continue
            came = trip.before(node, hop.at)
            if (first := firsts.setdefault((node, hop.link), hop)) is not hop:
                text = f"node {node} sent {trip} twice on {link}{one_by_one(first, hop)}"
                yield Finding(text, (first.at, hop.at))
            elif node == trip.source:
                if (other := named.setdefault((node, number), trip)) is not trip:
                    yield Finding(
                        f"node {node} gave the id {number} to both {other.text!r} and "
                        f"{trip.text!r}, so routers cannot tell them apart",
                        (other.hops[0].at, hop.at),
                    )
            elif {each.hop.link for each in came} == {hop.link}:
                yield Finding(
                    f"node {node} sent {trip} back on {link}, by which it had come",
                    (came[0].at, hop.at),
                )
            elif came and all(_header(each.hop).id != number for each in came):
                yield Finding(
                    f"node {node} changed the id of {trip} to {number}", (came[0].at, hop.at)
                )


def _overreach(trip: Trip, request: ScopedRequest, hop: Hop, link: Link) -> str | None:
    header = _header(hop)
    if header.link != request.link:
        return f"for the link {header.link[:40]!r}, but its client named {request.link!r}"
    if _is_limited(request):
        return None if hop.node == trip.source else "though a limited broadcast is never forwarded"
    if hop.node == trip.source:
        if header.ttl != request.ttl:
            return f"with TTL {header.ttl}, but its client gave it {request.ttl}"
    elif (had := [_header(each.hop).ttl for each in trip.before(hop.node, hop.at)]) and (
        header.ttl + 1 not in had
    ):
        return f"with TTL {header.ttl}, but it had come with {had[0]}. A router takes one off"
    if header.ttl <= threshold(link):
        return f"with TTL {header.ttl}, but only a TTL above {threshold(link)} may cross there"
    return None


def _scope(history: History, found: Docket) -> Iterator[Finding]:
    links = {link.name: link for link in links_of(history.scenario)}
    for trip in ledger(history).trips.values():
        request = asked(trip)
        for hop in trip.hops:
            if (link := links.get(hop.link)) and (how := _overreach(trip, request, hop, link)):
                yield Finding(f"node {hop.node} sent {trip} on {link} {how}", (trip.at, hop.at))
        for node, reports in trip.deliveries.items():
            if (target := links.get(request.link)) and node not in target.members:
                yield Finding(
                    f"node {node} delivered {trip}, a broadcast directed at {target}, "
                    "which it is not on",
                    (trip.at, reports[0]),
                )


def properties(kind: type[Protocol]) -> tuple[Property, ...]:
    return (
        judged(
            kind,
            "forward-once",
            "A source gives each packet another id, which routers keep. No node sends a packet "
            "twice on one link, or back on the link by which it came.",
            _forward_once,
            evidence.TRAVELLED,
        ),
        judged(
            kind,
            "scope",
            "The TTL falls by one at each router, and is above the threshold of each link that the "
            "packet takes. A limited broadcast is not forwarded, and a directed one is delivered "
            "only on its link.",
            _scope,
            evidence.TRAVELLED,
        ),
        judged(
            kind,
            "coverage",
            "A steady packet gets to each neighbour of its source, and of each router that has it, "
            "if the TTL of that node's first copy allows.",
            _coverage,
            evidence.STEADY,
            at_end=True,
        ),
    )
