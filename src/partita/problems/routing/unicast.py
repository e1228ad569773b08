"""The layer below multicast routing, which tells each node of its neighbours and routes."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from partita.kit import Client, Fault, NodeDown, Scenario, Span
from partita.kit.topology import Routing
from partita.problems.routing.world import Outages, World
from partita.v1.routing.routing_pb2 import RerouteRequest

_ROUNDING_S = 1e-6


def _requests(world: World, routing: Routing) -> Iterator[tuple[int, RerouteRequest]]:
    routes, distances = routing.tables(world.graph.edges(data="weight"), world.roles)
    for node in world.roles:
        if node not in world.down:
            tables = routes.get(node), distances.get(node)
            yield node, RerouteRequest(routes=tables[0], distances=tables[1], lost=world.lost[node])


def notices(
    routing: Routing, scenario: Scenario, faults: Sequence[Fault]
) -> Iterator[tuple[int, str, RerouteRequest]]:
    outages = Outages(scenario, routing)
    for fault in faults:
        outages.apply(fault)
    return ((node, "Reroute", request) for node, request in _requests(outages.world, routing))


async def sleep_until(client: Client, time_s: float) -> None:
    while (left_s := time_s - client.now()) > _ROUNDING_S:
        await client.sleep(left_s)


class Unicast:
    """Every node hears of every change, in order, even of one that is over by then."""

    def __init__(self, client: Client, routing: Routing, convergence: Span) -> None:
        self._client, self._routing, self._convergence = client, routing, convergence
        self._outages = Outages(client.scenario, routing)
        self._untold: deque[tuple[float, World]] = deque()
        self.world = self._outages.world
        self.recent = [self.world]
        """The worlds since the network was last still. It may be recovering from any of them."""
        self.told_s = 0.0
        """When all nodes had heard of the last change, unless `telling`."""
        self.lifts = 0
        """How many cuts have yet to end by themselves."""
        client.watch(self._hear)

    @property
    def telling(self) -> bool:
        return bool(self._untold)

    def _hear(self, fault: Fault) -> None:
        if self._outages.apply(fault):
            self._changed()
            if fault.node is None and fault.lasts_s is not None:
                self.lifts += 1
                self._client.spawn(self._lift(fault, self._client.now() + fault.lasts_s))

    async def _lift(self, fault: Fault, time_s: float) -> None:
        await sleep_until(self._client, time_s)
        self.lifts -= 1
        if any(cut is fault for cut in self._outages.cuts) and self._outages.lift(fault):
            self._changed()

    def _changed(self) -> None:
        self.world = self._outages.world
        self.recent.append(self.world)
        self._untold.append((self._client.now(), self.world))
        if len(self._untold) == 1:
            self._client.spawn(self._tell_all())

    async def _tell_all(self) -> None:
        while self._untold:
            since_s, world = self._untold[0]
            requests = _requests(world, self._routing)
            await self._client.together(self._tell(*each, since_s) for each in requests)
            self.told_s = max(self._client.now(), since_s + self._convergence[1])
            self._untold.popleft()

    async def _tell(self, node: int, request: RerouteRequest, since_s: float) -> None:
        client = self._client
        await sleep_until(
            client, since_s + client.stream("routes {}", node).seconds(self._convergence)
        )
        if node not in self.world.down:
            with suppress(NodeDown):
                await client.call(node, "Reroute", request)
