from collections.abc import Mapping, Set
from typing import ClassVar

from partita.kit import Finding
from partita.kit.topology import Routing
from partita.problems.routing import cbt_checks, checks, problem
from partita.problems.routing.cbt_checks import GROUP_EXPIRY, JOIN_RETRY
from partita.problems.routing.shared_tree import SEARCH_RUNS, SharedTree, is_bare
from partita.problems.routing.trees import off_tree
from partita.problems.routing.trips import Trip
from partita.problems.routing.world import World
from partita.v1.routing.cbt_pb2 import DESCRIPTOR


class Cbt(SharedTree):
    routing = Routing(special=("core",))
    root_name, wrapped = "the core", "tunnel"
    lifetime = GROUP_EXPIRY
    signals: ClassVar[Mapping[str, str]] = {
        "JoinRequest": "asked",
        "JoinAck": "acknowledged",
        "Quit": "quit",
        "Flush": "flushed",
    }

    def join_s(self, world: World) -> float:
        """Up to the core, and back."""
        return 2 * self.crossing_s(world)

    def recovery_s(self, world: World) -> float:
        """A Flush goes down, and the JoinRequest that follows may have to be sent again."""
        return float(self.crossing_s(world) + self.join_s(world) + JOIN_RETRY * self.second_s)

    def tree_waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        return off_tree(world, self.root, filter(is_bare, trip.hops), audience, two_way=True)


ALGORITHM = problem.algorithm(
    __file__,
    Cbt,
    title="Core based trees: one two-way tree for each group",
    service=DESCRIPTOR.services_by_name["Cbt"],
    cost="per packet, the links of the tree; from off the tree, also the hops to the core",
    properties=checks.properties(
        Cbt,
        "the links of a shortest-path tree from the core to the members and, from off the tree, "
        "one shortest path to the core",
        *cbt_checks.properties(Cbt),
    ),
    search_runs=SEARCH_RUNS,
    vary_params=({}, {}, {"second": 0.2}),
)
