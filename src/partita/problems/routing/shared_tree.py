"""What the protocols with one tree for each group, whatever the source, have in common."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

from google.protobuf.message import Message

from partita.kit import Delivered, Finding
from partita.kit.text import name_nodes
from partita.problems.routing import problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import EdgeStyle, Rooted
from partita.problems.routing.run import Run
from partita.problems.routing.traffic import Hop, Steady, TracedPacket

SEARCH = replace(
    problem.SEARCH,
    params=({}, {}, {"second": 0.2}),
    runs={"calm": 100, "reordered": 400, "cuts": 300},
)
"""It has more runs than is usual, as few networks have a LAN with two ways to the root."""
M = TypeVar("M", bound=Message)


class SharedTree(Rooted):
    """A protocol whose packets come to the root, wrapped or along the tree, and spread from it."""

    root_name: ClassVar[str]
    wrapped_legend: ClassVar[str]
    """The legend's word for a packet on its way to the root."""

    def crossing_s(self, network: NetworkState) -> float:
        """Returns the time for a message to get from any node to any other."""
        return super().flight_s(network)

    def flight_s(self, network: NetworkState) -> float:
        return 2 * self.crossing_s(network)

    def waste(self, steady: Steady) -> Finding | None:
        if not steady.network.reaches_root(steady.packet.source):
            return None
        return self._detour(steady.network, steady.packet) or self.tree_waste(steady)

    def tree_waste(self, steady: Steady) -> Finding | None:
        """Does what `waste` does, for the hops that are not wrapped."""
        raise NotImplementedError

    def blockage(self, steady: Steady, member: int) -> Finding | None:
        packet, network = steady.packet, steady.network
        root = f"{self.root_name}, node {network.root}"
        if network.root in network.down:
            return Finding(f"The tree has no root while {root}, is down", (packet.at,))
        if network.root != packet.source and network.root not in packet.arrivals:
            if not packet.hops:
                return Finding(f"Node {packet.source} never sent it", (packet.at,))
            last = packet.hops[-1]
            sent = f"node {last.node} sent its last {last.send.type} to {name_nodes(last.to)}"
            return Finding(f"It never came to {root}: {sent}", (last.at,))
        at_root = packet.arrivals.get(network.root)
        had_at = {network.root: at_root[-1].at if at_root else packet.at}
        had_at |= {node: hop.at for hop in filter(is_bare, packet.hops) for node in hop.to}
        node, parents = member, network.parents(network.root)
        while node not in had_at and (upstream := parents.get(node)):
            if up := min(had_at.keys() & upstream, default=None):
                return Finding(
                    f"On a shortest path from {root}, node {up} had it, and did not pass it on to "
                    f"node {node}",
                    (had_at[up],),
                )
            node = min(upstream)
        return None

    def edge_style(self, hop: Hop, *, useful: bool) -> EdgeStyle:
        if is_bare(hop):
            return EdgeStyle("tree", "strong")
        return EdgeStyle(self.wrapped_legend, "thin")

    def _detour(self, network: NetworkState, packet: TracedPacket) -> Finding | None:
        """Finds how the wrapped hops fail to make one shortest path to the root."""
        hops, parents = wrapped_hops(packet), network.parents(network.root)
        for hop in hops:
            if network.is_router(hop.node) and set(hop.to).isdisjoint(parents.get(hop.node, ())):
                return Finding(
                    f"node {hop.node} sent its {hop.send.type} to node {hop.to[0]}, which is on no "
                    f"shortest path to {self.root_name}, node {network.root}",
                    (hop.at,),
                )
        for first, second in pairwise(hops):
            if second.node not in first.to:
                return Finding(
                    f"more than one {first.send.type} of it was under way, from node {first.node} "
                    f"and from node {second.node}",
                    (first.at, second.at),
                )
        return None


def is_bare(hop: Hop) -> bool:
    """Returns True if the hop carried a packet as it is, and not wrapped."""
    return hop.send.type == "Packet"


def wrapped_hops(packet: TracedPacket) -> list[Hop]:
    return [hop for hop in packet.hops if not is_bare(hop)]


def tree_hops(network: NetworkState, packet: TracedPacket) -> list[Hop]:
    """Returns the hops in which a router sent the packet as it is."""
    return [hop for hop in packet.hops if is_bare(hop) and network.is_router(hop.node)]


def on_tree(steady: Steady) -> dict[int, Hop]:
    """Returns the routers below the root that this packet shows to be on its group's tree.

    Each comes with a hop that shows it: the router forwarded the packet, or got it as a member.
    """
    network, packet = steady.network, steady.packet
    found = {
        node: came[-1].hop
        for node in sorted(steady.receivers)
        if network.is_router(node) and (came := packet.arrivals.get(node)) and is_bare(came[-1].hop)
    }
    found |= {hop.node: hop for hop in tree_hops(network, packet)}
    parents = network.parents(network.root)
    return {node: hop for node, hop in found.items() if parents.get(node)}


def leads_to_member(run: Run, hop: Hop, group: int) -> bool:
    """Returns True if a host that the hop is for had ever joined the group by then."""
    return any(
        membership.joined_at < hop.at
        for node in hop.to
        if not run.protocol.intact.is_router(node)
        for membership in run.timeline.memberships.get((node, group), ())
    )


def heard(run: Run, kind: type[M]) -> list[Delivered[M]]:
    """Returns each arrival of a message of that type from a neighbour."""
    graph = run.protocol.intact.graph
    return [each for each in run.history.deliveries(kind) if graph.has_edge(each.sender, each.node)]


def link_of(run: Run, arrival: Delivered[Any]) -> str:
    return run.protocol.intact.link_between(arrival.sender, arrival.node).name
