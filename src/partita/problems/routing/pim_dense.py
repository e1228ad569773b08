from collections.abc import Iterator, Mapping
from typing import ClassVar

from partita.kit import History, Span
from partita.problems.routing import checks, pim_dense_checks, problem
from partita.problems.routing.pim_dense_checks import ASSERT_TIME, GRAFT_RETRY, OVERRIDE, PRUNE_HOLD
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import Flow, by_flow
from partita.problems.routing.world import World
from partita.v1.routing.pim_dense_pb2 import DESCRIPTOR, Assert, Prune


class PimDense(Protocol):
    warm_ups = 2
    """The first may only settle an Assert, and the second then shows who has to prune."""
    lifetime = PRUNE_HOLD
    signals: ClassVar[Mapping[str, str]] = {
        "Prune": "pruned",
        "Graft": "grafted",
        "Join": "grafted",
    }

    @property
    def _pending_s(self) -> float:
        return float(OVERRIDE * self.second_s + 2 * self.hop_s)

    def join_s(self, world: World) -> float:
        """On each LAN, a Graft may first go to a router that has lost an Assert."""
        return self.flight_s(world) + 3 * self.hop_s * min(world.depth, world.contested_lans)

    def recovery_s(self, world: World) -> float:
        return float(self.join_s(world) + 2 * self.hop_s + GRAFT_RETRY * self.second_s)

    def warm_up_s(self, world: World, source: int) -> float:
        """Down the longest branch, an Assert on one more link, and Prunes all the way back."""
        on_lan_s = self._pending_s + 2 * self.hop_s
        branches = world.along(
            source, lambda link: 2 * self.hop_s + on_lan_s * world.is_contested(link)
        )
        return max(branches.values()) + 4 * self.hop_s + on_lan_s * bool(world.contested_lans)

    def stale_s(self) -> float:
        return float(PRUNE_HOLD * self.second_s + self._pending_s)

    def refloods(self, history: History) -> Iterator[tuple[Flow, Span]]:
        early_s, late_s = ASSERT_TIME * self.second_s - self.hop_s, self.stale_s() + 2 * self.hop_s
        for flow, hops in by_flow(history, Prune, Assert).items():
            yield from ((flow, (hop.time + early_s, hop.time + late_s)) for hop in hops)


ALGORITHM = problem.algorithm(
    __file__,
    PimDense,
    title="PIM in dense mode: flood and prune",
    service=DESCRIPTOR.services_by_name["PimDense"],
    cost="per packet, the links of the pruned tree",
    properties=(
        *checks.properties(
            PimDense,
            "the links of a shortest-path tree from its source to the members",
            checks.reverse_path(PimDense),
        ),
        *pim_dense_checks.properties(PimDense),
    ),
    vary_params=({}, {}, {"second": 0.2}),
    search_runs={"calm": 200, "reordered": 500, "cuts": 300},
    alike_ids=True,
)
