"""Distance-vector routing: routers tell their neighbours how far away each node is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import Annotated

from partita.kit import Display, Field, Model, Scenario
from partita.kit.topology import Routing
from partita.problems.routing import checks, problem, protocol, vectors
from partita.problems.routing.network import NetworkState, intact_network
from partita.problems.routing.overlay import overlay
from partita.problems.routing.vectors import EXPIRATION, FULL_UPDATE, TRIGGERED_UPDATE
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.distance_vector_pb2 import DESCRIPTOR


class Params(protocol.Params):
    infinity: Annotated[int, Field(ge=2, lt=2**31)] | None = None
    """A distance that means "out of reach". By default 16, or more if a path may be that long."""

    @classmethod
    def derived(cls, scenario: Scenario) -> dict[str, int]:
        return {"infinity": vectors.infinity_in(scenario)}


@lru_cache(maxsize=16)
def _rounds_to_forget(network: NetworkState, infinity: int) -> int:
    """Returns for how many rounds a route that is gone may be believed. Each adds a weight."""
    distances = network.distances(min(network.roles))
    connected = len(distances) == len(network.roles)
    limit = min(infinity, 2 * max(distances.values())) if connected else infinity
    weights = [link.weight for links in network.links.values() for link in links.values()]
    return ceil(limit / min(weights)) if weights else 0


class DistanceVector(protocol.ToAllRouters):
    service = DESCRIPTOR.services_by_name["DistanceVector"]
    routing = Routing(routes=False)
    lifetime = EXPIRATION

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.infinity = vectors.infinity_in(scenario)

    def flight_s(self, network: NetworkState) -> float:
        multicast = overlay(network)
        return super().flight_s(multicast.network) * multicast.stretch

    def recovery_s(self, network: NetworkState) -> float:
        """Returns the time for the routes to converge, and after a fault to count to infinity.

        In a whole network, no distance is too short. But a tunnel may lose a Vector after a fault,
        and one that is gone may have been a short cut.
        """
        multicast = overlay(network)
        tunnels_may_fail = multicast.network is not network and bool(self.scenario.faults)
        rounds = multicast.network.depth + 2
        if tunnels_may_fail or any(network.lost.values()):
            rounds += _rounds_to_forget(multicast.network, self.infinity)
        round_s = TRIGGERED_UPDATE * self.second_s + self.hop_s * multicast.stretch
        lost_vector_s = FULL_UPDATE * self.second_s if tunnels_may_fail else 0.0
        return rounds * round_s + lost_vector_s


class DistanceVectorWorkload(RoutingWorkload):
    protocol = DistanceVector


def model(routing: Routing) -> Model:
    """Returns the usual model, in which `infinity` must also be longer than any path."""

    def breaches(scenario: Scenario) -> Iterator[str]:
        yield from problem.cuts_within_lans(scenario)
        if infinity := scenario.params["infinity"]:
            network = intact_network(scenario, routing)
            if scenario.faults:
                longest: float = vectors.longest_path(network)
            else:
                longest = max(max(network.distances(node).values()) for node in network.roles)
            if infinity <= longest:
                yield "a path that may be as long as infinity"

    return replace(problem.model(routing), breaches=breaches)


ALGORITHM = problem.algorithm(
    __file__,
    DistanceVectorWorkload,
    title="Distance-vector routing with poisoned reverse",
    model=model(DistanceVector.routing),
    cost="per packet, a tree to all routers; a Vector each way on each link every 60 s",
    properties=checks.properties(
        DistanceVector,
        "the links of a shortest-path tree from its source to the routers and the members",
        *vectors.PROPERTIES,
    ),
    params=Params,
    display=Display(figures=vectors.figures),
)
