"""Link-state routing: routers flood their links, and each works out the trees for itself."""

from partita.kit import Display
from partita.kit.topology import Routing
from partita.problems.routing import checks, databases, problem
from partita.problems.routing.databases import MIN_INTERVAL
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import Protocol, ToAllRouters
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.link_state_pb2 import DESCRIPTOR


class WithDatabase(Protocol):
    """Routers flood what they know, and may wait for the least interval before they do."""

    routing = Routing(routes=False)

    def recovery_s(self, network: NetworkState) -> float:
        return super().recovery_s(network) + MIN_INTERVAL * self.second_s


class LinkState(WithDatabase, ToAllRouters):
    service = DESCRIPTOR.services_by_name["LinkState"]


class LinkStateWorkload(RoutingWorkload):
    protocol = LinkState


ALGORITHM = problem.algorithm(
    __file__,
    LinkStateWorkload,
    title="Link-state routing",
    cost="per packet, a tree to all routers; 2E−(N−1) for each Advertisement",
    properties=checks.properties(
        LinkState,
        "the links of a shortest-path tree from its source to the routers and the members",
        *databases.PROPERTIES,
    ),
    display=Display(figures=databases.figures),
)
