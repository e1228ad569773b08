"""What the protocols with one tree for each group, whatever the source, have in common."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import ClassVar, NamedTuple, TypeVar

from google.protobuf.message import Message

from partita.kit import Finding, History, Scenario, parse
from partita.kit.text import name_nodes
from partita.kit.topology import LANDMARKS
from partita.kit.trace import Deliver
from partita.problems.routing.cases import Case, Docket
from partita.problems.routing.protocol import Look, Protocol
from partita.problems.routing.trips import Hop, Trip
from partita.problems.routing.world import Outages, World

SEARCH_RUNS = {"calm": 100, "reordered": 400, "cuts": 300}
"""More than is usual: few worlds have a source or a member on a LAN with two ways to the root."""
M = TypeVar("M", bound=Message)
T = TypeVar("T", "Heard", Hop)


class SharedTree(Protocol):
    """`routing.special` has the role of the root. Packets come to it wrapped, or along the tree."""

    root_name: ClassVar[str]
    wrapped: ClassVar[str]
    """The legend's word for a packet on its way to the root."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.root = root_of(Outages(scenario, self.routing).world)

    def crossing_s(self, world: World) -> float:
        return super().flight_s(world)

    def flight_s(self, world: World) -> float:
        return 2 * self.crossing_s(world)

    def audience(self, world: World, trip: Trip, members: Set[int]) -> Set[int]:
        """A cut may excuse a source from the root. The root's own failure is outside the model, and
        nothing excuses it, so that a scenario can show what it costs."""
        if self.root in world.down or trip.source in world.distances(self.root):
            return super().audience(world, trip, members)
        return members & {trip.source}

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        if trip.source not in world.distances(self.root):
            return None
        return self._detour(world, trip) or self.tree_waste(world, trip, audience)

    def tree_waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        """As `waste`, for the hops that are not wrapped."""
        raise NotImplementedError

    def blockage(self, world: World, trip: Trip, member: int) -> tuple[str, int] | None:
        root = f"{self.root_name}, node {self.root}"
        if self.root in world.down:
            return f"The tree has no root while {root}, is down", trip.at
        if self.root != trip.source and self.root not in trip.arrivals:
            if not trip.hops:
                return f"Node {trip.source} never sent it", trip.at
            last = trip.hops[-1]
            sent = f"node {last.node} sent its last {last.send.type} to {name_nodes(last.to)}"
            return f"It never came to {root}: {sent}", last.at
        had = {node: came[-1].at for node, came in trip.arrivals.items() if node == self.root}
        had |= {node: hop.at for hop in filter(is_bare, trip.hops) for node in hop.to}
        had.setdefault(self.root, trip.at)
        node, parents = member, world.parents(self.root)
        while node not in had and (ups := parents.get(node)):
            if up := next((up for up in sorted(ups) if up in had), None):
                where = f"On a shortest path from {root}"
                return f"{where}, node {up} had it, and did not pass it on to node {node}", had[up]
            node = min(ups)
        return None

    def look(self, hop: Hop, *, useful: bool) -> Look:
        if not is_bare(hop):
            return self.wrapped, "thin"
        return "tree", "strong"

    def _detour(self, world: World, trip: Trip) -> Finding | None:
        """The wrapped hops should make one shortest path to the root."""
        hops, parents = wrapped_hops(trip), world.parents(self.root)
        for hop in hops:
            if world.is_router(hop.node) and not set(hop.to).intersection(
                parents.get(hop.node, ())
            ):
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


def root_of(world: World) -> int:
    return next(node for node, role in world.roles.items() if role in LANDMARKS)


def is_bare(hop: Hop) -> bool:
    return hop.send.type == "Packet"


def wrapped_hops(trip: Trip) -> list[Hop]:
    return [hop for hop in trip.hops if not is_bare(hop)]


def tree_hops(world: World, trip: Trip) -> list[Hop]:
    """Those in which a router sent the packet as it is."""
    return [hop for hop in trip.hops if is_bare(hop) and world.is_router(hop.node)]


def on_tree(case: Case) -> dict[int, Hop]:
    """The routers below the root that this packet shows to be on its group's tree, each with a hop
    that shows it: they forwarded it, or it came to their member."""
    world, trip = case.world, case.trip
    found = {
        node: came[-1].hop
        for node in sorted(case.audience)
        if world.is_router(node) and (came := trip.arrivals.get(node)) and is_bare(came[-1].hop)
    }
    found |= {hop.node: hop for hop in tree_hops(world, trip)}
    parents = world.parents(root_of(world))
    return {node: hop for node, hop in found.items() if parents.get(node)}


def has_had_members(found: Docket, hop: Hop, group: int) -> bool:
    """A host that the hop is for had joined the group by then."""
    world, stays = found.timeline.world_at(0), found.timeline.stays
    hosts = (node for node in hop.to if not world.is_router(node))
    return any(begin < hop.at for host in hosts for begin, _ in stays.get((host, group), ()))


class Heard(NamedTuple):
    at: int
    time: float
    node: int
    sender: int
    link: str


def heard(history: History, found: Docket, kind: type[M]) -> Iterator[tuple[Heard, M]]:
    """Each arrival of a message of that type from a neighbour, in order."""
    graph = Outages(history.scenario, found.protocol.routing).world.graph
    for at, event in history.all(Deliver):
        send = history.send_by_number.get(event.message)
        if send and send.type == kind.DESCRIPTOR.name and graph.has_edge(send.node, event.node):
            link = graph[send.node][event.node]["link"]
            yield Heard(at, event.time, event.node, send.node, link), parse(kind, send.data)


def last_before(events: Sequence[T], at: int) -> T | None:
    """Of events that are in order."""
    index = bisect_left(events, at, key=lambda event: event.at)
    return events[index - 1] if index else None
