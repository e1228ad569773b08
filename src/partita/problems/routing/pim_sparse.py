"""PIM in sparse mode: members join toward a rendezvous point, to which sources register."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import ClassVar

from partita.kit import Finding
from partita.kit.topology import Routing
from partita.problems.routing import checks, pim_sparse_checks, problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.pim_sparse_checks import JOIN_HOLD, OVERRIDE
from partita.problems.routing.shared_tree import SEARCH, SharedTree, is_bare, tree_hops
from partita.problems.routing.traffic import Hop, TracedPacket
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.pim_sparse_pb2 import DESCRIPTOR


class PimSparse(SharedTree):
    service = DESCRIPTOR.services_by_name["PimSparse"]
    routing = Routing(special=("rendezvous",))
    root_name = "the rendezvous point"
    wrapped_legend = "register"
    lifetime = JOIN_HOLD
    drawn_messages: ClassVar[Mapping[str, str]] = {"Join": "joined", "Prune": "pruned"}

    def join_s(self, network: NetworkState) -> float:
        """Allows that on each LAN a Prune first waits for a Join."""
        pending_s = OVERRIDE * self.second_s + 2 * self.hop_s
        return self.crossing_s(network) + pending_s * min(network.depth, network.transit_lans)

    def recovery_s(self, network: NetworkState) -> float:
        """Adds time for the Hellos, which come first."""
        return self.join_s(network) + 2 * self.hop_s

    def stale_s(self) -> float:
        """Returns how long a Join holds, for so long lasts a branch whose Prune was lost."""
        return JOIN_HOLD * self.second_s

    def tree_waste(
        self, network: NetworkState, packet: TracedPacket, receivers: Set[int]
    ) -> Finding | None:
        """Lets a source host's own send stand for the tree's on its link, whoever would make it."""
        hops, distances = tree_hops(network, packet), network.distances(self.root)
        waste = off_tree(network, self.root, hops, receivers)
        own = next((hop for hop in packet.hops if is_bare(hop) and hop not in hops), None)
        if waste and own and all(hop.link != own.link for hop in hops):
            link = network.links[own.node][own.link]
            routers = network.routers_on(link)
            for router in routers:
                if distances[router] == min(distances[other] for other in routers):
                    others = [node for node in link.members if node != router]
                    spared = Hop(own.at, replace(own.send, node=router), own.link, others)
                    if not off_tree(network, self.root, [*hops, spared], receivers):
                        return None
        return waste


class PimSparseWorkload(RoutingWorkload):
    protocol = PimSparse


ALGORITHM = problem.algorithm(
    __file__,
    PimSparseWorkload,
    title="PIM in sparse mode: explicit joins toward a rendezvous point",
    cost="per packet, the hops to the rendezvous point, plus the links of the tree",
    properties=checks.properties(
        PimSparse,
        "one shortest path to the rendezvous point, and a shortest-path tree from there to the "
        "members",
        pim_sparse_checks.explicit_join,
        pim_sparse_checks.rendezvous,
        pim_sparse_checks.refresh,
    ),
    search=SEARCH,
)
