from collections.abc import Set

from partita.kit import Finding
from partita.kit.topology import Routing
from partita.problems.routing import checks, databases, problem
from partita.problems.routing.databases import MIN_INTERVAL
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import Trip
from partita.problems.routing.world import World
from partita.v1.routing.link_state_pb2 import DESCRIPTOR


class Flooded(Protocol):
    """Routers flood what they know, and may wait for the least interval before they do."""

    routing = Routing(routes=False)

    def recovery_s(self, world: World) -> float:
        return float(super().recovery_s(world) + MIN_INTERVAL * self.second_s)


class LinkState(Flooded):
    def join_s(self, world: World) -> float:
        return self.hop_s

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        routers = filter(world.is_router, world.distances(trip.source))
        return super().waste(world, trip, {*routers, *audience})


ALGORITHM = problem.algorithm(
    __file__,
    LinkState,
    title="Link-state routing",
    service=DESCRIPTOR.services_by_name["LinkState"],
    cost="per packet, a tree to all routers; 2E−(N−1) for each Advertisement",
    properties=checks.properties(
        LinkState,
        "the links of a shortest-path tree from its source to the routers and the members",
        *databases.properties(LinkState),
    ),
    figures=databases.figures,
)
