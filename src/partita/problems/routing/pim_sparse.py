from collections.abc import Mapping, Set
from dataclasses import replace
from typing import ClassVar

from partita.kit import Finding
from partita.kit.topology import Routing
from partita.problems.routing import checks, pim_sparse_checks, problem
from partita.problems.routing.pim_sparse_checks import JOIN_HOLD, OVERRIDE
from partita.problems.routing.shared_tree import SEARCH_RUNS, SharedTree, is_bare, tree_hops
from partita.problems.routing.trees import off_tree
from partita.problems.routing.trips import Hop, Trip
from partita.problems.routing.world import World
from partita.v1.routing.pim_sparse_pb2 import DESCRIPTOR


class PimSparse(SharedTree):
    routing = Routing(special=("rendezvous",))
    root_name, wrapped = "the rendezvous point", "register"
    lifetime = JOIN_HOLD
    signals: ClassVar[Mapping[str, str]] = {"Join": "joined", "Prune": "pruned"}

    def join_s(self, world: World) -> float:
        """On each LAN, a Prune first waits for a Join."""
        pending_s = float(OVERRIDE * self.second_s + 2 * self.hop_s)
        return self.crossing_s(world) + pending_s * min(world.depth, world.contested_lans)

    def recovery_s(self, world: World) -> float:
        """The Hellos come first."""
        return self.join_s(world) + 2 * self.hop_s

    def stale_s(self) -> float:
        """A branch whose Prune was lost lasts until its Join expires."""
        return float(JOIN_HOLD * self.second_s)

    def tree_waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        """A source host's own send may stand for the tree's on its link, whoever would make it."""
        hops, far = tree_hops(world, trip), world.distances(self.root)
        waste = off_tree(world, self.root, hops, audience)
        own = next((hop for hop in trip.hops if is_bare(hop) and hop not in hops), None)
        if waste and own and all(hop.link != own.link for hop in hops):
            link = world.links[own.node][own.link]
            routers = world.routers_on(link)
            for router in routers:
                if far[router] == min(far[other] for other in routers):
                    others = [node for node in link.members if node != router]
                    spared = Hop(own.at, replace(own.send, node=router), own.link, others)
                    if not off_tree(world, self.root, [*hops, spared], audience):
                        return None
        return waste


ALGORITHM = problem.algorithm(
    __file__,
    PimSparse,
    title="PIM in sparse mode: explicit joins toward a rendezvous point",
    service=DESCRIPTOR.services_by_name["PimSparse"],
    cost="per packet, the hops to the rendezvous point, plus the links of the tree",
    properties=checks.properties(
        PimSparse,
        "one shortest path to the rendezvous point, and a shortest-path tree from there to the "
        "members",
        *pim_sparse_checks.properties(PimSparse),
    ),
    search_runs=SEARCH_RUNS,
    vary_params=({}, {}, {"second": 0.2}),
)
