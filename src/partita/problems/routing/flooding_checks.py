"""The properties of flooding: each router's part, judged by the copies that it had."""

from collections import deque
from collections.abc import Iterator

from partita.kit import Finding, parse
from partita.kit.text import quoted
from partita.kit.topology import Link
from partita.problems.routing import evidence
from partita.problems.routing.floods import threshold
from partita.problems.routing.network import NetworkState, links_by_name
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import BROADCAST, Hop, TracedPacket, lan_hint
from partita.v1.routing.flooding_pb2 import Flood


def _header(hop: Hop) -> Flood:
    return parse(Flood, hop.send.data)


def _is_limited_broadcast(packet: TracedPacket) -> bool:
    return packet.group == BROADCAST and not packet.request.link


@rule("forward-once", evidence.any_hop)
def forward_once(run: Run) -> Iterator[Finding]:
    """A source gives each packet another id, which routers keep. No node sends a packet twice on
    one link, or back on the link by which it came.

    A node that crashed is excused, since it has forgotten what it had seen.
    """
    links = links_by_name(run.history.scenario)
    crashed = {crash.node for crash in run.history.faults("crash")}
    by_id: dict[tuple[int, int], TracedPacket] = {}
    for packet in run.traffic.packets.values():
        first_hops: dict[tuple[int, str], Hop] = {}
        for hop in packet.hops:
            if hop.node in crashed:
                continue
            node, link, number = hop.node, links.get(hop.link), _header(hop).id
            came = packet.arrivals_before(node, hop.at)
            first = first_hops.setdefault((node, hop.link), hop)
            if first is not hop:
                text = f"node {node} sent {packet} twice on {link}{lan_hint(first, hop)}"
                yield Finding(text, (first.at, hop.at))
            elif node == packet.source:
                other = by_id.setdefault((node, number), packet)
                if other is not packet:
                    yield Finding(
                        f"node {node} gave the id {number} to both {other.text!r} and "
                        f"{packet.text!r}, so routers cannot tell them apart",
                        (other.hops[0].at, hop.at),
                    )
            elif {each.hop.link for each in came} == {hop.link}:
                text = f"node {node} sent {packet} back on {link}, by which it had come"
                yield Finding(text, (came[0].at, hop.at))
            elif came and all(_header(each.hop).id != number for each in came):
                text = f"node {node} changed the id of {packet} to {number}"
                yield Finding(text, (came[0].at, hop.at))


@rule("scope", evidence.any_hop)
def scope(run: Run) -> Iterator[Finding]:
    """The TTL falls by one at each router, and is above the threshold of each link that the packet
    takes. A limited broadcast is not forwarded, and a directed one is delivered only on its link.
    """
    links = links_by_name(run.history.scenario)
    for packet in run.traffic.packets.values():
        for hop in packet.hops:
            if (link := links.get(hop.link)) and (how := _how_out_of_scope(packet, hop, link)):
                yield Finding(f"node {hop.node} sent {packet} on {link} {how}", (packet.at, hop.at))
        target = links.get(packet.request.link)
        for node, reports in packet.deliveries.items():
            if target and node not in target.members:
                yield Finding(
                    f"node {node} delivered {packet}, a broadcast directed at {target}, "
                    "which it is not on",
                    (packet.at, reports[0]),
                )


def _how_out_of_scope(packet: TracedPacket, hop: Hop, link: Link) -> str | None:
    header, request = _header(hop), packet.request
    if header.link != request.link:
        return f"for the link {quoted(header.link)}, but its client named {request.link!r}"
    if _is_limited_broadcast(packet):
        return (
            None if hop.node == packet.source else "though a limited broadcast is never forwarded"
        )
    if hop.node == packet.source:
        if header.ttl != request.ttl:
            return f"with TTL {header.ttl}, but its client gave it {request.ttl}"
    else:
        had = [_header(each.hop).ttl for each in packet.arrivals_before(hop.node, hop.at)]
        if had and header.ttl + 1 not in had:
            return f"with TTL {header.ttl}, but it had come with {had[0]}. A router takes one off"
    if header.ttl <= threshold(link):
        return f"with TTL {header.ttl}, but only a TTL above {threshold(link)} may cross there"
    return None


@rule("coverage", evidence.any_steady, at_end=True)
def coverage(run: Run) -> Iterator[Finding]:
    """A steady packet gets to each neighbour of its source, and of each router that has it, if the
    TTL of that node's first copy allows."""
    for steady in run.steady:
        packet = steady.packet
        for missed, (node, link) in left_out(steady.network, packet).items():
            sent = [hop.at for hop in packet.hops if hop.node == node and missed in hop.to]
            at, ttl = packet.at, packet.request.ttl
            if node != packet.source and node in packet.arrivals:
                first = packet.arrivals[node][0]
                at, ttl = first.at, _header(first.hop).ttl
            how = "as a limited broadcast" if _is_limited_broadcast(packet) else f"with TTL {ttl}"
            did = f"sent it on {link}, but it never came" if sent else f"did not send it on {link}"
            text = f"node {missed} never got {packet}. Node {node} had it {how}, and {did}"
            yield Finding(text, (at, *sent))


def left_out(network: NetworkState, packet: TracedPacket) -> dict[int, tuple[int, Link]]:
    """Returns the nodes that should have had it and did not, each with who owed it on which link.

    Copies race, and only the first counts. So this goes by the TTL of the one that won.
    """
    limited = _is_limited_broadcast(packet)
    ttls = {node: _header(came[0].hop).ttl - 1 for node, came in packet.arrivals.items()}
    ttls[packet.source] = packet.request.ttl
    missed = {}
    waiting = deque(ttls)
    while waiting:
        node = waiting.popleft()
        if node != packet.source and (limited or not network.is_router(node)):
            continue
        for link in network.links[node].values():
            if not limited and ttls[node] <= threshold(link):
                continue
            for other in link.members:
                if other not in ttls:
                    ttls[other] = ttls[node] - 1
                    missed[other] = node, link
                    waiting.append(other)
    return missed
