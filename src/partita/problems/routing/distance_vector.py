from collections.abc import Iterator, Set
from functools import lru_cache
from math import ceil
from typing import Annotated

import networkx
from pydantic import Field

from partita.kit import Finding, Model, Scenario
from partita.kit.topology import Routing
from partita.problems.routing import checks, problem, protocol, vectors
from partita.problems.routing.overlay import overlay
from partita.problems.routing.trips import Trip
from partita.problems.routing.vectors import EXPIRATION, FULL_UPDATE, TRIGGERED_UPDATE
from partita.problems.routing.world import Outages, World
from partita.v1.routing.distance_vector_pb2 import DESCRIPTOR

_USUAL_INFINITY = 16


class Params(protocol.Params):
    infinity: Annotated[int, Field(ge=2, lt=2**31)] | None = None
    """A distance that means "out of reach". By default 16, or more if a path may be that long."""


@lru_cache(maxsize=16)
def _longest_path(world: World) -> int:
    """No path weighs more, whichever links fail."""
    return int(networkx.maximum_spanning_tree(world.graph).size("weight"))


def derived_params(scenario: Scenario) -> dict[str, int]:
    longest = _longest_path(Outages(scenario, DistanceVector.routing).world)
    return {"infinity": scenario.params["infinity"] or max(_USUAL_INFINITY, longest + 1)}


@lru_cache(maxsize=16)
def _count(world: World, infinity: int) -> int:
    """How many rounds a route that is gone may be believed. Each adds a weight to its distance."""
    far = world.distances(min(world.roles))
    limit = min(infinity, 2 * max(far.values())) if len(far) == len(world.roles) else infinity
    weights = [link.weight for links in world.links.values() for link in links.values()]
    return ceil(limit / min(weights)) if weights else 0


class DistanceVector(protocol.Protocol):
    routing = Routing(routes=False)
    lifetime = EXPIRATION

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.infinity = derived_params(scenario)["infinity"]

    def flight_s(self, world: World) -> float:
        seen = overlay(world)
        return super().flight_s(seen.world) * seen.stretch

    def join_s(self, world: World) -> float:
        return self.hop_s

    def recovery_s(self, world: World) -> float:
        """In a whole network, no distance is too short. A tunnel may lose a Vector after a fault,
        and one that is gone may have been a short cut."""
        seen = overlay(world)
        shaken = seen.world is not world and bool(self.scenario.faults)
        rounds = seen.world.depth + 2
        if shaken or any(world.lost.values()):
            rounds += _count(seen.world, self.infinity)
        round_s = TRIGGERED_UPDATE * self.second_s + self.hop_s * seen.stretch
        return float(rounds * round_s + shaken * FULL_UPDATE * self.second_s)

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        routers = filter(world.is_router, world.distances(trip.source))
        return super().waste(world, trip, {*routers, *audience})


def model(kind: type[DistanceVector]) -> Model:
    usual = problem.model(kind)

    def breaches(scenario: Scenario) -> Iterator[str]:
        yield from usual.breaches(scenario)
        if infinity := scenario.params["infinity"]:
            world = Outages(scenario, kind.routing).world
            ends = (max(world.distances(node).values()) for node in world.roles)
            if infinity <= (_longest_path(world) if scenario.faults else max(ends)):
                yield "a path that may be as long as infinity"

    return problem.model(kind, breaches=breaches)


ALGORITHM = problem.algorithm(
    __file__,
    DistanceVector,
    title="Distance-vector routing with poisoned reverse",
    service=DESCRIPTOR.services_by_name["DistanceVector"],
    model=model(DistanceVector),
    cost="per packet, a tree to all routers; a Vector each way on each link every 60 s",
    properties=checks.properties(
        DistanceVector,
        "the links of a shortest-path tree from its source to the routers and the members",
        *vectors.properties(DistanceVector),
    ),
    params=Params,
    derived_params=derived_params,
    figures=vectors.figures,
)
