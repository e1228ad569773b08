"""Core based trees: each group has one tree, rooted at the core, that packets take both ways."""

from collections.abc import Mapping, Set
from typing import ClassVar

from partita.kit import Finding
from partita.kit.topology import Routing
from partita.problems.routing import cbt_checks, checks, problem
from partita.problems.routing.cbt_checks import GROUP_EXPIRY, JOIN_RETRY
from partita.problems.routing.network import NetworkState
from partita.problems.routing.shared_tree import SEARCH, SharedTree, is_bare
from partita.problems.routing.traffic import TracedPacket
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.cbt_pb2 import DESCRIPTOR


class Cbt(SharedTree):
    service = DESCRIPTOR.services_by_name["Cbt"]
    routing = Routing(special=("core",))
    root_name = "the core"
    wrapped_legend = "tunnel"
    lifetime = GROUP_EXPIRY
    drawn_messages: ClassVar[Mapping[str, str]] = {
        "JoinRequest": "asked",
        "JoinAck": "acknowledged",
        "Quit": "quit",
        "Flush": "flushed",
    }

    def join_s(self, network: NetworkState) -> float:
        """Returns the time up to the core, and back."""
        return 2 * self.crossing_s(network)

    def recovery_s(self, network: NetworkState) -> float:
        """Returns the time for a Flush to go down, and for a JoinRequest that may be sent twice."""
        return self.crossing_s(network) + self.join_s(network) + JOIN_RETRY * self.second_s

    def tree_waste(
        self, network: NetworkState, packet: TracedPacket, receivers: Set[int]
    ) -> Finding | None:
        return off_tree(network, self.root, filter(is_bare, packet.hops), receivers, two_way=True)


class CbtWorkload(RoutingWorkload):
    protocol = Cbt


ALGORITHM = problem.algorithm(
    __file__,
    CbtWorkload,
    title="Core based trees: one two-way tree for each group",
    cost="per packet, the links of the tree; from off the tree, also the hops to the core",
    properties=checks.properties(
        Cbt,
        "the links of a shortest-path tree from the core to the members and, from off the tree, "
        "one shortest path to the core",
        cbt_checks.acknowledged_joins,
        cbt_checks.two_way,
        cbt_checks.keepalive,
    ),
    search=SEARCH,
)
