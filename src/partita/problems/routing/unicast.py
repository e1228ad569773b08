"""The layer below multicast routing, which tells each node of its neighbours and routes."""

from collections import deque
from collections.abc import Iterator

from partita.kit import Client, Fault, Span
from partita.kit.topology import Routing
from partita.problems.routing.network import NetworkState, Outages
from partita.problems.routing.waiting import sleep_until
from partita.v1.routing.routing_pb2 import RerouteRequest


def reroutes(network: NetworkState, routing: Routing) -> Iterator[tuple[int, RerouteRequest]]:
    """Yields each running node with the Reroute that tells it of this network."""
    routes, distances = routing.tables(network.graph.edges(data="weight"), network.roles)
    for node in network.roles:
        if node not in network.down:
            request = RerouteRequest(
                routes=routes.get(node), distances=distances.get(node), lost=network.lost[node]
            )
            yield node, request


class UnicastLayer:
    """Calls Reroute at every node for every change, in order, even for one that is over by then."""

    def __init__(self, client: Client, routing: Routing, convergence: Span) -> None:
        self._client, self._routing, self._convergence = client, routing, convergence
        self._outages = Outages(client.scenario, routing)
        self._pending: deque[tuple[float, NetworkState]] = deque()
        self.network = self._outages.network
        self.recent = [self.network]
        """The states since the network was last still. It may be recovering from any of them."""
        self.rerouted_s = 0.0
        """When all nodes had heard of the last change, unless `rerouting`."""
        self.timed_cuts = 0
        """How many cuts have yet to end by themselves."""
        client.watch(self._on_fault)

    @property
    def rerouting(self) -> bool:
        """Whether some node has yet to hear of a change."""
        return bool(self._pending)

    def _on_fault(self, fault: Fault) -> None:
        if self._outages.apply(fault):
            self._changed()
            if fault.node is None and fault.lasts_s is not None:
                self.timed_cuts += 1
                self._client.spawn(self._lift(fault, self._client.now() + fault.lasts_s))

    async def _lift(self, fault: Fault, time_s: float) -> None:
        await sleep_until(self._client, time_s)
        self.timed_cuts -= 1
        if any(cut is fault for cut in self._outages.cuts) and self._outages.lift(fault):
            self._changed()

    def _changed(self) -> None:
        self.network = self._outages.network
        self.recent.append(self.network)
        self._pending.append((self._client.now(), self.network))
        if len(self._pending) == 1:
            self._client.spawn(self._reroute_all())

    async def _reroute_all(self) -> None:
        while self._pending:
            since_s, network = self._pending[0]
            requests = reroutes(network, self._routing)
            await self._client.together(
                self._reroute(node, request, since_s) for node, request in requests
            )
            _, longest_s = self._convergence
            self.rerouted_s = max(self._client.now(), since_s + longest_s)
            self._pending.popleft()

    async def _reroute(self, node: int, request: RerouteRequest, since_s: float) -> None:
        client = self._client
        await sleep_until(
            client, since_s + client.stream("routes {}", node).seconds(self._convergence)
        )
        if node not in self.network.down:
            await client.call_if_up(node, "Reroute", request)
