"""The clients: rounds in which members come and go, the tree settles, and packets are sent."""

from contextlib import suppress
from math import ceil

from google.protobuf.message import Message

from partita.kit import Client, NodeDown
from partita.kit.topology import HOST, UNICAST
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.unicast import Unicast, sleep_until
from partita.problems.routing.workload import Change, Workload, group_of
from partita.v1.routing.routing_pb2 import GroupRequest


async def play(kind: type[Protocol], client: Client, settings: Workload) -> None:
    await Clients(client, settings, kind(client.scenario)).play()


class Clients:
    """A unicast-only router has no client, so it is left out wherever the workload names it."""

    def __init__(self, client: Client, settings: Workload, protocol: Protocol) -> None:
        self.client, self.settings, self.protocol = client, settings, protocol
        self.unicast = Unicast(client, protocol.routing, settings.convergence)
        roles = self.unicast.world.roles
        self._able = [node for node in client.nodes if roles[node] != UNICAST]
        self._usual = [node for node in self._able if roles[node] == HOST] or self._able
        self._senders = [n for n in settings.senders or () if n in self._able] or self._usual[:1]
        self._choices, self._sent = client.stream("clients"), client.first_number - 1
        self._margin_s = protocol.hop_s / 2
        self._moved_s = self._still_s = client.now()

    async def play(self) -> None:
        client, unicast = self.client, self.unicast
        for changes in self._plan():
            await self._round(changes)
        while not client.time_is_up and (
            client.more_to_come
            or unicast.lifts
            or unicast.telling
            or unicast.told_s > self._still_s
        ):
            await self._round([])

    def _plan(self) -> list[list[Change]]:
        settings, nodes, choices = self.settings, self.client.nodes, self._choices
        members, changes = settings.members, settings.changes
        if members is None:
            count = ceil(round(settings.density * len(self._usual), 6))
            others = choices.shuffled([node for node in self._usual if node not in self._senders])
            members = tuple([*others, *(n for n in self._usual if n in self._senders)][:count])
        if changes is None:
            outside = [node for node in self._usual if node not in members]
            join, leave = (choices.sample(some, min(1, len(some))) for some in (outside, members))
            changes = (Change.model_construct(join=tuple(join), leave=tuple(leave)),)
        places = [nodes.index(node) for node in members]
        first = [
            Change.model_construct(
                group=shift + 1, join=tuple(nodes[(place + shift) % len(nodes)] for place in places)
            )
            for shift in range(settings.groups)
        ]
        return [first, *([change] for change in changes)]

    async def _round(self, changes: list[Change]) -> None:
        client, settings, protocol = self.client, self.settings, self.protocol
        if not client.time_is_up:
            await self._sleep(sum(change.wait for change in changes))
        moves = [
            self._move(node, change)
            for change in changes
            for node in dict.fromkeys([*change.leave, *change.join])
        ]
        await client.together([*moves, self._send(settings.packets if settings.overlap else 0)])
        await self._wait_until_still()
        for _ in range(protocol.warm_ups):
            await self._send(settings.packets if settings.overlap else 1)
            world = self.unicast.world
            await self._sleep(max(protocol.warm_up_s(world, node) for node in self._senders))
        await self._send(settings.packets)
        await self._sleep(protocol.flight_s(self.unicast.world))

    async def _move(self, node: int, change: Change) -> None:
        for rpc, nodes in (("Leave", change.leave), ("Join", change.join)):
            if node in nodes and node in self._able:
                await self.client.sleep(self.client.stream("client {}", node).seconds((0, 0.02)))
                await self._call(node, rpc, GroupRequest(group=group_of(self.client, change.group)))
                self._moved_s = self.client.now()

    async def _wait_until_still(self) -> None:
        client, unicast, protocol = self.client, self.unicast, self.protocol
        while not client.time_is_up:
            await client.until(lambda: not unicast.telling)
            self._still_s = max(
                self._moved_s + protocol.join_s(unicast.world),
                unicast.told_s + max(map(protocol.recovery_s, unicast.recent)),
            )
            if client.now() >= self._still_s:
                self._still_s = client.now()
                del unicast.recent[:-1]
                return
            recovering = client.now() < unicast.told_s + protocol.recovery_s(unicast.world)
            for _ in range(protocol.probes if self.settings.overlap and recovering else 0):
                await self._send(1)
                await self._sleep(2 * protocol.hop_s)
            await self._sleep(max(0, self._still_s - client.now()))

    async def _send(self, count: int) -> None:
        for index in range(count):
            if self.client.time_is_up:
                return
            if index:
                await self.client.sleep(self.settings.interval)
            await self.client.together(self._send_from(node) for node in self._senders)

    async def _send_from(self, node: int) -> None:
        for number in range(1, self.settings.groups + 1):
            group = group_of(self.client, number)
            self._sent += 1
            text = f"p{self._sent}"
            await self._call(node, "Multicast", self.protocol.request(node, group, text))

    async def _call(self, node: int, rpc: str, request: Message) -> None:
        if not (self.client.time_is_up or node in self.unicast.world.down):
            with suppress(NodeDown):
                await self.client.call(node, rpc, request)

    async def _sleep(self, seconds: float) -> None:
        """With a margin, so that the checker finds the time to have passed on any backend."""
        if seconds and not self.client.time_is_up:
            await sleep_until(self.client, self.client.now() + seconds + self._margin_s)
