"""The clients: rounds in which members come and go, the tree settles, and packets are sent."""

from itertools import count
from math import ceil

from google.protobuf.message import Message

from partita.kit import Client
from partita.kit.topology import HOST, UNICAST
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.settings import Change, RoutingSettings, group_of
from partita.problems.routing.unicast import UnicastLayer
from partita.problems.routing.waiting import sleep_until
from partita.v1.routing.routing_pb2 import GroupRequest

_BEFORE_MOVE_S = (0, 0.02)


class Clients:
    """Makes the calls of one run. A unicast-only router has no client, and is passed over."""

    def __init__(self, client: Client, settings: RoutingSettings, protocol: Protocol) -> None:
        self._client, self._settings, self._protocol = client, settings, protocol
        self._unicast = UnicastLayer(client, protocol.routing, settings.convergence)
        roles = self._unicast.network.roles
        self._with_client = [node for node in client.nodes if roles[node] != UNICAST]
        hosts = [node for node in self._with_client if roles[node] == HOST]
        self._candidates = hosts or self._with_client
        """Those that join and send where the settings name nobody."""
        senders = [node for node in settings.senders or () if node in self._with_client]
        self._senders = senders or self._candidates[:1]
        self._choices = client.stream("clients")
        self._packet_numbers = count(client.first_number)
        self._last_move_s = client.now()
        self._still_s = client.now()
        """When all was last found to be still, or is next expected to be."""

    async def run(self) -> None:
        client, unicast = self._client, self._unicast
        members = self._first_members()
        changes = self._later_changes(members)
        await self._round(self._first_joins(members))
        for change in changes:
            await self._round([change])
        while not client.time_is_up and (
            client.more_to_come
            or unicast.timed_cuts
            or unicast.rerouting
            or unicast.rerouted_s > self._still_s
        ):
            await self._round([])

    def _first_members(self) -> tuple[int, ...]:
        if self._settings.members is not None:
            return self._settings.members
        size = ceil(round(self._settings.density * len(self._candidates), 6))
        senders = [node for node in self._candidates if node in self._senders]
        others = self._choices.shuffled([node for node in self._candidates if node not in senders])
        return (*others, *senders)[:size]

    def _later_changes(self, members: tuple[int, ...]) -> tuple[Change, ...]:
        if self._settings.changes is not None:
            return self._settings.changes
        outside = [node for node in self._candidates if node not in members]
        join = self._choices.sample(outside, min(1, len(outside)))
        leave = self._choices.sample(members, min(1, len(members)))
        return (Change.model_construct(join=tuple(join), leave=tuple(leave)),)

    def _first_joins(self, members: tuple[int, ...]) -> list[Change]:
        """Returns a change for each group. Each has the nodes after those of the group before."""
        nodes = self._client.nodes
        places = [nodes.index(node) for node in members]
        return [
            Change.model_construct(
                group=shift + 1, join=tuple(nodes[(place + shift) % len(nodes)] for place in places)
            )
            for shift in range(self._settings.groups)
        ]

    async def _round(self, changes: list[Change]) -> None:
        settings, protocol = self._settings, self._protocol
        await self._sleep(sum(change.wait for change in changes))
        moves = [
            self._move(node, change)
            for change in changes
            for node in dict.fromkeys([*change.leave, *change.join])
        ]
        overlapping = self._send(settings.packets if settings.overlap else 0)
        await self._client.together([*moves, overlapping])
        await self._wait_until_still()
        for _ in range(protocol.warm_ups):
            await self._send(settings.packets if settings.overlap else 1)
            network = self._unicast.network
            await self._sleep(max(protocol.warm_up_s(network, node) for node in self._senders))
        await self._send(settings.packets)
        await self._sleep(protocol.flight_s(self._unicast.network))

    async def _move(self, node: int, change: Change) -> None:
        client = self._client
        if node not in self._with_client:
            return
        for rpc in change.rpcs_at(node):
            await client.sleep(client.stream("client {}", node).seconds(_BEFORE_MOVE_S))
            await self._call(node, rpc, GroupRequest(group=group_of(client, change.group)))
            self._last_move_s = client.now()

    async def _wait_until_still(self) -> None:
        client, unicast, protocol = self._client, self._unicast, self._protocol
        while not client.time_is_up:
            await client.until(lambda: not unicast.rerouting)
            self._still_s = max(
                self._last_move_s + protocol.join_s(unicast.network),
                unicast.rerouted_s + max(map(protocol.recovery_s, unicast.recent)),
            )
            if client.now() >= self._still_s:
                self._still_s = client.now()
                del unicast.recent[:-1]
                return
            recovering = client.now() < unicast.rerouted_s + protocol.recovery_s(unicast.network)
            if self._settings.overlap and recovering:
                for _ in range(protocol.probes):
                    await self._send(1)
                    await self._sleep(2 * protocol.hop_s)
            await self._sleep(max(0, self._still_s - client.now()))

    async def _send(self, packets: int) -> None:
        """Has each sender send so many packets to each group."""
        for index in range(packets):
            if self._client.time_is_up:
                return
            if index:
                await self._client.sleep(self._settings.interval)
            await self._client.together(self._send_from(node) for node in self._senders)

    async def _send_from(self, node: int) -> None:
        for number in range(1, self._settings.groups + 1):
            text = f"p{next(self._packet_numbers)}"
            request = self._protocol.request(group_of(self._client, number), text)
            await self._call(node, "Multicast", request)

    async def _call(self, node: int, rpc: str, request: Message) -> None:
        if not (self._client.time_is_up or node in self._unicast.network.down):
            await self._client.call_if_up(node, rpc, request)

    async def _sleep(self, seconds: float) -> None:
        """Sleeps a little longer, so that the checks see the time pass on any backend."""
        if seconds and not self._client.time_is_up:
            margin_s = self._protocol.hop_s / 2
            await sleep_until(self._client, self._client.now() + seconds + margin_s)
