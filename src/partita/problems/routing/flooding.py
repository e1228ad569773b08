from collections.abc import Set
from dataclasses import replace
from itertools import cycle

from partita.kit import Finding, Formula, Scenario
from partita.kit.topology import Routing
from partita.problems.routing import checks, flooding_checks, flooding_workload, problem
from partita.problems.routing.flooding_workload import DIRECTED
from partita.problems.routing.floods import MAX_TTL, AnyPath, flood_size, links_of, off_flood
from partita.problems.routing.trips import BROADCAST, Trip, ledger
from partita.problems.routing.world import World
from partita.v1.routing.flooding_pb2 import DESCRIPTOR, ScopedRequest


class Flooding(AnyPath):
    routing = Routing(routes=False)

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        target = scenario.workload.target or scenario.nodes[-1]
        self._scopes = cycle(scenario.workload.scopes)
        self._targets = cycle(link.name for link in links_of(scenario) if target in link.members)

    def recovery_s(self, world: World) -> float:
        return self.hop_s

    def request(self, source: int, group: int, text: str) -> ScopedRequest:
        if isinstance(scope := next(self._scopes), int):
            return ScopedRequest(group=group, text=text, ttl=scope)
        link = next(self._targets, "") if scope == DIRECTED else ""
        return ScopedRequest(group=BROADCAST, text=text, ttl=MAX_TTL, link=link)

    def audience(self, world: World, trip: Trip, members: Set[int]) -> Set[int]:
        reached = {trip.source, *trip.arrivals, *flooding_checks.owed(world, trip)}
        if trip.group != BROADCAST:
            return members & reached
        if name := flooding_checks.asked(trip).link:
            links = (link for link in links_of(self.scenario) if link.name == name)
            return {node for link in links for node in link.members if node in reached}
        return reached

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        return off_flood(world, trip)


_COST = "2E−(N−1)"
ALGORITHM = problem.algorithm(
    __file__,
    Flooding,
    title="Flooding, with TTL scopes and broadcasts",
    problem=replace(
        problem.problem(Flooding),
        service=DESCRIPTOR.services_by_name["ScopedRouting"],
        settings=flooding_workload.Workload,
        smallest=flooding_workload.smallest,
    ),
    service=DESCRIPTOR.services_by_name["Flooding"],
    cost=f"per packet, {_COST}",
    properties=checks.properties(
        Flooding,
        "its source's links, and each router's but one",
        *flooding_checks.properties(Flooding),
    ),
    vary_workload=flooding_workload.vary,
    formula=Formula(
        _COST,
        "packet",
        lambda history: len(ledger(history).trips),
        lambda scenario: {"Flood": flood_size(scenario)},
        "a TTL may stop a flood short",
    ),
    alike_ids=True,
)
