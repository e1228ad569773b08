"""What a flood may cost, how long it may take, and the borders that stop it."""

from partita.kit import Finding, Scenario
from partita.kit.text import name_nodes
from partita.kit.topology import Link
from partita.problems.routing.network import NetworkState, links_of
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.traffic import Hop, Steady, TracedPacket

MAX_TTL = 255


class AnyPath(Protocol):
    """A protocol whose packets go to all nodes, whoever has joined, by paths of any length."""

    def flight_s(self, network: NetworkState) -> float:
        return len(network.roles) * self.hop_s

    def join_s(self, network: NetworkState) -> float:
        """Returns a hop, so that a packet sent at the very moment of a Leave is not steady."""
        return self.hop_s

    def blockage(self, steady: Steady, member: int) -> Finding | None:
        packet = steady.packet
        if member in packet.arrivals:
            return None
        had = {packet.source, *packet.arrivals}
        for hop in packet.hops:
            if lost := [to for to in hop.to if to not in had]:
                text = f"Node {hop.node} sent it to node {lost[0]}, but it never came"
                return Finding(text, (hop.at,))
        last = max((came[0].at for came in packet.arrivals.values()), default=packet.at)
        return Finding(f"It was passed on no farther than {name_nodes(sorted(had))}", (last,))


def threshold(link: Link) -> int:
    """Returns the highest TTL that may not cross it. A link that weighs more than 1 is a border."""
    return link.weight if link.weight > 1 else 0


def flood_size(scenario: Scenario) -> int:
    """Counts a flood's transmissions: the source's on each link, and the others' on all but one."""
    return sum(len(link.members) for link in links_of(scenario)) - (len(scenario.nodes) - 1)


def off_flood(network: NetworkState, packet: TracedPacket) -> Finding | None:
    """Finds how a packet took more than a flood may. The message calls the packet "it"."""
    used: dict[int, dict[str, Hop]] = {}
    for hop in packet.hops:
        links, own = network.links[hop.node], used.setdefault(hop.node, {})
        if hop.link not in links:
            continue
        if (first := own.setdefault(hop.link, hop)) is not hop:
            twice = f"node {hop.node} sent it twice on {links[hop.link]}"
            return Finding(twice, (first.at, hop.at))
        if len(own) == len(links) and hop.node != packet.source:
            back = f"node {hop.node} sent it on every link, even back toward the source"
            return Finding(back, tuple(each.at for each in own.values()))
    return None
