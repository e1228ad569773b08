from collections.abc import Iterator, Set

from partita.kit import Finding, History
from partita.problems.routing import checks, databases, evidence, problem
from partita.problems.routing.cases import Docket
from partita.problems.routing.databases import MIN_INTERVAL
from partita.problems.routing.link_state import Flooded
from partita.problems.routing.measures import named_entries
from partita.problems.routing.world import Outages, World
from partita.v1.routing.mospf_pb2 import DESCRIPTOR


class Mospf(Flooded):
    def join_s(self, world: World) -> float:
        return float(self.flight_s(world) + MIN_INTERVAL * self.second_s)

    def entries(self, history: History) -> Set[tuple[int, int, int]]:
        """Every router knows of every group, and caches each flow that it sees."""
        world = Outages(self.scenario, self.routing).world
        rosters = {
            (step.node, step.record)
            for step in databases.steps(history)
            if step.record and step.record.type == "Roster" and world.is_router(step.node)
        }
        groups = {(node, 0, fact[1]) for node, roster in rosters for fact in roster.facts}
        return groups.union(named_entries(history, world, per_flow=True))


def _misinformed(history: History, found: Docket) -> Iterator[Finding]:
    for case, held in databases.databases(history, found):
        world, group = case.world, case.trip.group
        members = found.timeline.members[case.trip.at] - world.down
        for routers in databases.router_parts(world):
            near = members & world.distances(routers[0]).keys() if routers else set()
            part = set(routers)
            for node in routers:
                named = {
                    fact[0]: (at, roster)
                    for (type, origin), (at, roster) in held[node].items()
                    if type == "Roster" and origin != node and origin in part
                    for fact in roster.facts
                    if fact[1] == group
                }
                at_hand = {node, *(n for n in world.graph[node] if not world.is_router(n))}
                for member in sorted(near - named.keys() - at_hand):
                    yield Finding(
                        f"node {member} had long been in group {group}, but the newest Rosters "
                        f"that node {node} had received do not name it",
                        (case.trip.at,),
                    )
                for gone in sorted(named.keys() - members):
                    at, roster = named[gone]
                    if gone in world.roles and gone not in world.distances(routers[0]):
                        continue
                    yield Finding(
                        f"node {gone} was not in group {group}, but node {node} had received "
                        f"none newer than {roster}, which names it",
                        (at, case.trip.at),
                    )


ALGORITHM = problem.algorithm(
    __file__,
    Mospf,
    title="MOSPF: multicast on a link-state database",
    service=DESCRIPTOR.services_by_name["Mospf"],
    cost="per packet, the links of the tree; 2E−(N−1) for each Advertisement or Roster",
    properties=checks.properties(
        Mospf,
        "the links of a shortest-path tree from its source to the members",
        *databases.properties(Mospf),
        checks.judged(
            Mospf,
            "membership",
            "When a steady packet is sent, the newest Rosters that each router has received name "
            "the members of its group that are in reach but not at hand, and none that has left.",
            _misinformed,
            evidence.steady_after("Roster"),
        ),
    ),
    figures=databases.figures,
)
