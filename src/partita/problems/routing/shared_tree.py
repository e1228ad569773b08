"""What the protocols with one tree for each group, whatever the source, have in common."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

from google.protobuf.message import Message

from partita.kit import Delivered, Finding, Scenario
from partita.kit.text import name_nodes
from partita.kit.topology import LANDMARKS
from partita.problems.routing import problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import Blockage, EdgeStyle, Protocol
from partita.problems.routing.run import Run, Steady
from partita.problems.routing.traffic import Hop, TracedPacket

SEARCH = replace(
    problem.SEARCH,
    params=({}, {}, {"second": 0.2}),
    runs={"calm": 100, "reordered": 400, "cuts": 300},
)
"""It has more runs than is usual, as few networks have a LAN with two ways to the root."""
M = TypeVar("M", bound=Message)


class SharedTree(Protocol):
    """A protocol whose packets come to one root, wrapped or along the tree, and spread from there.

    `routing.special` has the role of the root.
    """

    root_name: ClassVar[str]
    wrapped_legend: ClassVar[str]
    """The legend's word for a packet on its way to the root."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.root = root_of(self.intact)

    def crossing_s(self, network: NetworkState) -> float:
        """Returns the time for a message to get from any node to any other."""
        return super().flight_s(network)

    def flight_s(self, network: NetworkState) -> float:
        return 2 * self.crossing_s(network)

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        """Excuses a source that a cut parts from the root.

        The root's own failure is outside the model, and nothing excuses it, so that a scenario can
        show what it costs.
        """
        if self.root in network.down or packet.source in network.distances(self.root):
            return super().receivers(network, packet, members)
        return members & {packet.source}

    def waste(
        self, network: NetworkState, packet: TracedPacket, receivers: Set[int]
    ) -> Finding | None:
        if packet.source not in network.distances(self.root):
            return None
        return self._detour(network, packet) or self.tree_waste(network, packet, receivers)

    def tree_waste(
        self, network: NetworkState, packet: TracedPacket, receivers: Set[int]
    ) -> Finding | None:
        """Does what `waste` does, for the hops that are not wrapped."""
        raise NotImplementedError

    def blockage(self, network: NetworkState, packet: TracedPacket, member: int) -> Blockage | None:
        root = f"{self.root_name}, node {self.root}"
        if self.root in network.down:
            return Blockage(f"The tree has no root while {root}, is down", packet.at)
        if self.root != packet.source and self.root not in packet.arrivals:
            if not packet.hops:
                return Blockage(f"Node {packet.source} never sent it", packet.at)
            last = packet.hops[-1]
            sent = f"node {last.node} sent its last {last.send.type} to {name_nodes(last.to)}"
            return Blockage(f"It never came to {root}: {sent}", last.at)
        at_root = packet.arrivals.get(self.root)
        had_at = {self.root: at_root[-1].at if at_root else packet.at}
        had_at |= {node: hop.at for hop in filter(is_bare, packet.hops) for node in hop.to}
        node, parents = member, network.parents(self.root)
        while node not in had_at and (upstream := parents.get(node)):
            if up := min(had_at.keys() & upstream, default=None):
                return Blockage(
                    f"On a shortest path from {root}, node {up} had it, and did not pass it on to "
                    f"node {node}",
                    had_at[up],
                )
            node = min(upstream)
        return None

    def edge_style(self, hop: Hop, *, useful: bool) -> EdgeStyle:
        if is_bare(hop):
            return EdgeStyle("tree", "strong")
        return EdgeStyle(self.wrapped_legend, "thin")

    def _detour(self, network: NetworkState, packet: TracedPacket) -> Finding | None:
        """Finds how the wrapped hops fail to make one shortest path to the root."""
        hops, parents = wrapped_hops(packet), network.parents(self.root)
        for hop in hops:
            if network.is_router(hop.node) and set(hop.to).isdisjoint(parents.get(hop.node, ())):
                return Finding(
                    f"node {hop.node} sent its {hop.send.type} to node {hop.to[0]}, which is on no "
                    f"shortest path to {self.root_name}, node {self.root}",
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


def root_of(network: NetworkState) -> int:
    return next(node for node, role in network.roles.items() if role in LANDMARKS)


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
    parents = network.parents(root_of(network))
    return {node: hop for node, hop in found.items() if parents.get(node)}


def leads_to_member(run: Run, hop: Hop, group: int) -> bool:
    """Returns True if a host that the hop is for had ever joined the group by then."""
    return any(
        membership.joined_at < hop.at
        for node in hop.to
        if not run.protocol.intact.is_router(node)
        for membership in run.timeline.memberships.get((node, group), ())
    )


def heard(run: Run, kind: type[M]) -> Iterator[tuple[Delivered[M], str]]:
    """Yields each arrival of a message of that type from a neighbour, with the name of its link."""
    graph = run.protocol.intact.graph
    for each in run.history.deliveries(kind):
        if graph.has_edge(each.sender, each.node):
            yield each, graph[each.sender][each.node]["link"]


EventT = TypeVar("EventT", bound=Hop | Delivered[Any])


def last_before(events: Sequence[EventT], at: int) -> EventT | None:
    """Returns the last of some events, which are in order, that came before a position."""
    index = bisect_left(events, at, key=lambda event: event.at)
    return events[index - 1] if index else None
