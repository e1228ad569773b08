"""What a flood may cost, how long it may take, and the borders that stop it."""

from partita.kit import Finding, Scenario
from partita.kit.text import name_nodes
from partita.kit.topology import Link, Shape
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import Hop, Trip
from partita.problems.routing.world import World

MAX_TTL = 255


class AnyPath(Protocol):
    """Packets go to all nodes, whoever has joined, and need not take the shortest paths."""

    def flight_s(self, world: World) -> float:
        return len(world.roles) * self.hop_s

    def join_s(self, world: World) -> float:
        """A packet that is sent at the very moment of a Leave must not count as steady."""
        return self.hop_s

    def blockage(self, world: World, trip: Trip, member: int) -> tuple[str, int] | None:
        if member in trip.arrivals:
            return None
        had = {trip.source, *trip.arrivals}
        for hop in trip.hops:
            if lost := [to for to in hop.to if to not in had]:
                return f"Node {hop.node} sent it to node {lost[0]}, but it never came", hop.at
        last = max((came[0].at for came in trip.arrivals.values()), default=trip.at)
        return f"It was passed on no farther than {name_nodes(sorted(had))}", last


def links_of(scenario: Scenario) -> tuple[Link, ...]:
    return (scenario.topology or Shape("mesh")).links(scenario.nodes)


def threshold(link: Link) -> int:
    """Only a higher TTL crosses it. A link that weighs more than 1 is a border."""
    return link.weight if link.weight > 1 else 0


def flood_size(scenario: Scenario) -> int:
    """The source sends on each of its links, and every other node on all but one."""
    return sum(len(link.members) for link in links_of(scenario)) - (len(scenario.nodes) - 1)


def off_flood(world: World, trip: Trip) -> Finding | None:
    """How it took more than that. The message calls the packet "it"."""
    used: dict[int, dict[str, Hop]] = {}
    for hop in trip.hops:
        links, own = world.links[hop.node], used.setdefault(hop.node, {})
        if hop.link not in links:
            continue
        if (first := own.setdefault(hop.link, hop)) is not hop:
            twice = f"node {hop.node} sent it twice on {links[hop.link]}"
            return Finding(twice, (first.at, hop.at))
        if len(own) == len(links) and hop.node != trip.source:
            back = f"node {hop.node} sent it on every link, even back toward the source"
            return Finding(back, tuple(each.at for each in own.values()))
    return None
