"""The tree in a report, as it is flooded, pruned and grafted."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Set

from partita.kit import History, parse
from partita.kit.figures import Edge, Figure, Phase, Reading
from partita.problems import find
from partita.problems.routing.cases import Docket, docket
from partita.problems.routing.protocol import Look, Protocol
from partita.problems.routing.trips import Flow, Hop, Trip, ledger


def figures(kind: type[Protocol], history: History) -> Iterator[Figure]:
    found, flows = docket(history, kind), defaultdict[Flow, list[Trip]](list)
    network = history.scenario.topology
    lans = (
        {lan.name for lan in network.spelt_out(history.scenario.nodes).lans} if network else set()
    )
    for trip in ledger(history).trips.values():
        flows[trip.flow].append(trip)
        series = f"node {trip.source} to group {trip.group}"
        yield Reading("Transmissions per packet", series, trip.time, len(trip.hops), style="dots")
    data = [edge for trips in flows.values() for edge in _data(trips, found.protocol, lans)]
    # The legend and its colours follow this order.
    yield from sorted(data, key=lambda edge: edge.style != "strong")
    words = list(kind.signals.values())
    yield from sorted(_signals(history, kind, lans), key=lambda edge: words.index(edge.text))
    yield from _members(history, found)


def useful_hops(trip: Trip) -> set[Hop]:
    """Those by which it came to the nodes that delivered it."""
    useful: set[Hop] = set()
    for node, reports in trip.deliveries.items():
        at = reports[0]
        while node != trip.source and (came := trip.before(node, at)):
            if (hop := came[-1].hop) in useful:
                break
            useful.add(hop)
            node, at = hop.node, hop.at
    return useful


def _takers(trip: Trip) -> dict[Hop, set[int]]:
    """For each hop, the nodes that went on to deliver or to forward what it brought."""
    acts = [(node, reports[0]) for node, reports in trip.deliveries.items()]
    takers = defaultdict(set)
    for node, at in (*acts, *((hop.node, hop.at) for hop in trip.hops)):
        for came in trip.before(node, at)[-1:]:
            takers[came.hop].add(node)
    return takers


def _edge(hop: Hop, until: int | None, look: Look, lans: Set[str], taker: int = 0) -> Edge:
    """Along its link or onto its LAN. With a `taker`, from the LAN to that node."""
    lan = hop.link if hop.link in lans else ""
    return Edge(hop.at, until, hop.node, taker or hop.send.to, *look, lan, bool(taker))


def _data(trips: list[Trip], protocol: Protocol, lans: Set[str]) -> Iterator[Edge]:
    """A link is shown as long as one packet after another takes it."""
    shown: dict[tuple[int, str, Look, int], Hop] = {}
    for trip in trips:
        useful, takers = useful_hops(trip), _takers(trip) if lans else {}
        taken = {
            (hop.node, hop.link, protocol.look(hop, useful=hop in useful), taker): hop
            for hop in reversed(trip.hops)
            for taker in (0, *sorted(takers.get(hop, ()) if hop.link in lans else ()))
        }
        for key in [key for key in shown if key not in taken]:
            hop = shown.pop(key)
            yield _edge(hop, max(trip.at, hop.at + 1), key[2], lans, key[3])
        shown = taken | shown
    yield from (_edge(hop, None, key[2], lans, key[3]) for key, hop in shown.items())


def _signals(history: History, kind: type[Protocol], lans: Set[str]) -> Iterator[Edge]:
    """Each lasts until its sender's next one there, or until a later packet takes the link."""
    book, types = ledger(history), find(history.scenario.algorithm).contract.peer_messages
    crossings: defaultdict[tuple[int, int, str], list[tuple[int, int]]] = defaultdict(list)
    for trip in book.trips.values():
        for hop in trip.hops:
            for source in (trip.source, 0):
                crossings[source, trip.group, hop.link].append((trip.at, hop.at))
    later: dict[tuple[object, ...], int] = {}
    hops = [hop for name in kind.signals for hop in book.control.get(name, ())]
    for hop in sorted(hops, key=lambda hop: -hop.at):
        message = parse(types[hop.send.type], hop.send.data)
        place = getattr(message, "source", 0), getattr(message, "group", 0), hop.link
        index = bisect_right(crossings[place], (hop.at, 0))
        ends = [at for _, at in crossings[place][index : index + 1]]
        ends += filter(None, [later.get((hop.node, place))])
        later[hop.node, place] = hop.at
        look: Look = kind.signals[hop.send.type], "dashed"
        yield _edge(hop, min(ends, default=None), look, lans)
        taker = getattr(message, "upstream", 0) if hop.send.lan else hop.send.to
        if hop.link in lans and taker in hop.to:
            yield _edge(hop, min(ends, default=None), look, lans, taker)


def _members(history: History, found: Docket) -> Iterator[Phase]:
    turns = sorted(
        (at, node, group)
        for (node, group), stays in found.timeline.stays.items()
        for stay in stays
        for at in stay
        if at < len(history.events)
    )
    groups: defaultdict[int, set[int]] = defaultdict(set)
    for at, node, group in turns:
        groups[node] ^= {group}
        listed = ", ".join(map(str, sorted(groups[node])))
        yield Phase(at, node, listed and f"in group {listed}", strong=bool(listed))
