"""PIM in dense mode: a packet is flooded by the reverse path, and routers prune it back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from partita.kit import Span
from partita.kit.topology import Link
from partita.problems.routing import checks, pim_dense_checks, problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.pim_dense_checks import ASSERT_TIME, GRAFT_RETRY, OVERRIDE, PRUNE_HOLD
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.traffic import Flow, Traffic
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.pim_dense_pb2 import DESCRIPTOR, Assert, Prune


class PimDense(Protocol):
    service = DESCRIPTOR.services_by_name["PimDense"]
    warm_ups = 2
    """The first may only settle an Assert, and the second then shows who has to prune."""
    lifetime = PRUNE_HOLD
    drawn_messages: ClassVar[Mapping[str, str]] = {
        "Prune": "pruned",
        "Graft": "grafted",
        "Join": "grafted",
    }

    @property
    def _pending_s(self) -> float:
        """How long a Prune on a LAN waits for a Join that overrides it."""
        return OVERRIDE * self.second_s + 2 * self.hop_s

    def join_s(self, network: NetworkState) -> float:
        """Allows that on each LAN a Graft may first go to a router that has lost an Assert."""
        return self.flight_s(network) + 3 * self.hop_s * min(network.depth, network.transit_lans)

    def recovery_s(self, network: NetworkState) -> float:
        return self.join_s(network) + 2 * self.hop_s + GRAFT_RETRY * self.second_s

    def warm_up_s(self, network: NetworkState, source: int) -> float:
        """Returns the time down the longest branch, for one more Assert, and for Prunes back."""
        on_lan_s = self._pending_s + 2 * self.hop_s

        def link_s(link: Link) -> float:
            return 2 * self.hop_s + (on_lan_s if network.is_transit_lan(link) else 0.0)

        branch_s = max(network.path_costs(source, link_s).values())
        return branch_s + 4 * self.hop_s + (on_lan_s if network.transit_lans else 0.0)

    def stale_s(self) -> float:
        return PRUNE_HOLD * self.second_s + self._pending_s

    def refloods(
        self, traffic: Traffic, network_at: Callable[[float], NetworkState]
    ) -> Iterator[tuple[Flow, Span]]:
        early_s = ASSERT_TIME * self.second_s - self.hop_s
        late_s = self.stale_s() + 2 * self.hop_s
        for flow, hops in traffic.by_flow(Prune, Assert).items():
            yield from ((flow, (hop.time + early_s, hop.time + late_s)) for hop in hops)


class PimDenseWorkload(RoutingWorkload):
    protocol = PimDense


ALGORITHM = problem.algorithm(
    __file__,
    PimDenseWorkload,
    title="PIM in dense mode: flood and prune",
    cost="per packet, the links of the pruned tree",
    properties=(
        *checks.properties(
            PimDense,
            "the links of a shortest-path tree from its source to the members",
            checks.reverse_path,
        ),
        pim_dense_checks.flooding,
        pim_dense_checks.graft_ack,
        pim_dense_checks.quiescence,
    ),
    search=replace(
        problem.SEARCH,
        params=({}, {}, {"second": 0.2}),
        runs={"calm": 200, "reordered": 500, "cuts": 300},
        alike_ids=True,
    ),
)
