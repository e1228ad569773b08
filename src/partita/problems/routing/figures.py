"""Draws the tree in a report as it is flooded, pruned and grafted, and measures it for sweeps."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from partita.kit import History, group_by
from partita.kit.figures import Edge, Figure, Phase, Reading, means
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import ANY_SOURCE, EdgeStyle, Protocol
from partita.problems.routing.run import Run, read_run
from partita.problems.routing.traffic import Hop, TracedPacket


class _Line(NamedTuple):
    """What a hop is drawn as. It stays the same line while one packet after another takes it."""

    node: int
    link: str
    style: EdgeStyle
    taker: int = 0
    """If it is the half that leads from a LAN to a node: that node."""


def figures(history: History) -> Iterator[Figure]:
    run, topology = read_run(history), history.scenario.topology
    lans = {lan.name for lan in topology.spelt_out(history.nodes).lans} if topology else set()
    flows = group_by(run.traffic.packets.values(), attrgetter("flow"))
    for packet in run.traffic.packets.values():
        series = f"node {packet.source} to group {packet.group}"
        yield Reading("Transmissions per packet", series, packet.time, len(packet.hops), "dots")
    edges = [edge for flow in flows.values() for edge in _packet_edges(flow, run.protocol, lans)]
    # The legend and its colours follow this order.
    yield from sorted(edges, key=lambda edge: edge.style != "strong")
    legend = list(run.protocol.drawn_messages.values())
    yield from sorted(_control_edges(run, lans), key=lambda edge: legend.index(edge.text))
    yield from _memberships(run)


def _edge(line: _Line, hop: Hop, until: int | None, lans: Set[str]) -> Edge:
    lan = hop.link if hop.link in lans else ""
    to = line.taker or hop.send.to
    return Edge(hop.at, until, hop.node, to, *line.style, lan, onward=bool(line.taker))


def _packet_edges(
    packets: list[TracedPacket], protocol: Protocol, lans: Set[str]
) -> Iterator[Edge]:
    """Yields the links of one flow, each for as long as one packet after another takes it."""
    shown: dict[_Line, Hop] = {}
    for packet in packets:
        useful = _useful_hops(packet)
        takers = _takers(packet) if lans else {}
        taken: dict[_Line, Hop] = {}
        for hop in reversed(packet.hops):
            line = _Line(hop.node, hop.link, protocol.edge_style(hop, useful=hop in useful))
            taken[line] = hop
            if hop.link in lans:
                taken |= {line._replace(taker=node): hop for node in sorted(takers.get(hop, ()))}
        for line in [line for line in shown if line not in taken]:
            hop = shown.pop(line)
            yield _edge(line, hop, max(packet.at, hop.at + 1), lans)
        shown = taken | shown
    yield from (_edge(line, hop, None, lans) for line, hop in shown.items())


def _useful_hops(packet: TracedPacket) -> set[Hop]:
    """Returns the hops by which it came to the nodes that delivered it."""
    useful: set[Hop] = set()
    for node, reports in packet.deliveries.items():
        at = reports[0]
        while node != packet.source and (came := packet.arrivals_before(node, at)):
            hop = came[-1].hop
            if hop in useful:
                break
            useful.add(hop)
            node, at = hop.node, hop.at
    return useful


def _takers(packet: TracedPacket) -> dict[Hop, set[int]]:
    """Returns for each hop the nodes that went on to deliver or to forward what it brought."""
    uses = [(node, reports[0]) for node, reports in packet.deliveries.items()]
    uses += [(hop.node, hop.at) for hop in packet.hops]
    takers = defaultdict(set)
    for node, at in uses:
        if came := packet.arrivals_before(node, at):
            takers[came[-1].hop].add(node)
    return takers


def _control_edges(run: Run, lans: Set[str]) -> Iterator[Edge]:
    """Yields each drawn message, until its sender's next one there or a later packet's crossing."""
    # By source, group and link: the positions of each packet's call and of its hop there.
    crossings = defaultdict[tuple[int, int, str], list[tuple[int, int]]](list)
    for packet in run.traffic.packets.values():
        for hop in packet.hops:
            for source in (packet.source, ANY_SOURCE):
                crossings[source, packet.group, hop.link].append((packet.at, hop.at))
    legend = run.protocol.drawn_messages
    hops = [hop for name in legend for hop in run.traffic.control.get(name, ())]
    next_at: dict[tuple[int, tuple[int, int, str]], int] = {}
    for hop in sorted(hops, key=lambda hop: hop.at, reverse=True):
        message = run.traffic.message_of(hop)
        place = getattr(message, "source", ANY_SOURCE), getattr(message, "group", 0), hop.link
        index = bisect_right(crossings[place], (hop.at, 0))
        ends = [crossed_at for _, crossed_at in crossings[place][index : index + 1]]
        if (hop.node, place) in next_at:
            ends.append(next_at[hop.node, place])
        next_at[hop.node, place] = hop.at
        until = min(ends, default=None)
        line = _Line(hop.node, hop.link, EdgeStyle(legend[hop.send.type], "dashed"))
        yield _edge(line, hop, until, lans)
        taker = getattr(message, "upstream", 0) if hop.send.lan else hop.send.to
        if hop.link in lans and taker in hop.to:
            yield _edge(line._replace(taker=taker), hop, until, lans)


def _memberships(run: Run) -> Iterator[Phase]:
    """Yields the groups of a node, each time that it joins or leaves one."""
    changes = sorted(
        (at, node, group)
        for (node, group), memberships in run.timeline.memberships.items()
        for membership in memberships
        for at in (membership.joined_at, membership.left_at)
        if at < len(run.history.events)
    )
    groups = defaultdict[int, set[int]](set)
    for at, node, group in changes:
        groups[node] ^= {group}
        listed = ", ".join(map(str, sorted(groups[node])))
        yield Phase(at, node, f"in group {listed}" if listed else "", strong=bool(listed))


def measures(history: History) -> dict[str, float]:
    """Returns the numbers by which a sweep compares protocols, all taken from outside."""
    run = read_run(history)

    @cache
    def links_from(network: NetworkState, source: int) -> dict[int, float]:
        return network.path_costs(source, pick=min)

    judged = [steady for steady in run.steady if steady.cost_judged]
    sent = [len(steady.packet.hops) for steady in judged]
    unicasts = [
        sum(links_from(each.network, each.packet.source).get(node, 0) for node in each.receivers)
        for each in judged
    ]
    delays_s = [
        history.events[reports[0]].time - steady.packet.time
        for steady in judged
        for node, reports in steady.packet.deliveries.items()
        if node != steady.packet.source
    ]
    # A terminal has room for only the first few.
    samples: dict[str, Sequence[float]] = {
        "transmissions per settled packet": sent,
        "traffic against unicasts": [sum(sent) / sum(unicasts)] if any(unicasts) else [],
        "router state (entries)": [len(run.protocol.entries(history, run.traffic))],
        "delivery delay (s)": delays_s,
        "control messages": [sum(map(len, run.traffic.control.values()))],
        "transmissions per packet": [len(each.hops) for each in run.traffic.packets.values()],
        "transmissions as unicasts": unicasts,
    }
    return means(samples)
