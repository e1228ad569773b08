"""Servers that export and restart, and clients that call them with and without a right to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self

from google.protobuf.message import Message

from partita.kit import Client, Counts, Fault, Field, NodeDown, Rate, Stream, Varies
from partita.kit.client_nodes import ClientNodes
from partita.kit.roles import with_role
from partita.problems.rpc_binding import hosts
from partita.v1.rpc_binding.rpc_binding_pb2 import DONE, Grant, Offer, Offers, Question

_USERS = ("ann", "bob")
_TEXTS = ("ping", "pong", "żółw", "")
_FIRST_PORT = 5001


class BindingWorkload(ClientNodes):
    """Servers export their interfaces, and then each client makes one call after another."""

    smallest_in_words = "each client calls twice, to an open interface or with replays"

    # A client with no turns makes its first call just after a fault.
    calls: Annotated[Counts | None, Varies((0, 1), (0, 3), (2, 4), (2, 5), (0, 12))] = None
    """Turns per client. By default six, and more while the scenario has more to come."""
    interfaces: Annotated[int, Field(ge=1, le=100), Varies(1, 2, 2, 3)] = 2
    """How many the servers export between them."""
    guarded: Annotated[Rate, Varies(0.0, 0.5, 1.0, 1.0)] = 0.5
    """The share of interfaces that need a grant."""
    wrong: Annotated[Rate, Varies(0.0, 0.3)] = 0.15
    """The share of calls with a wrong user or key, or to an interface that nobody exports."""
    replays: Annotated[Rate, Varies(0.05, 0.4)] = 0.2
    """The share of guarded calls that are then replayed. A quarter as many begin with a challenge
    that no server gave."""
    moves: Annotated[Rate, Varies(0.0, 0.3)] = 0.1
    """The share of turns before which a server's process starts anew, at other ports and perhaps
    with other interfaces. A server whose node restarts always exports again."""

    async def run(self, client: Client) -> None:
        applications = _Applications(client, self)
        await client.together(map(applications.export, applications.servers))
        client.watch(applications.on_fault)
        await self.take_turns(client, applications.clients, applications.turn)

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for guarded in (0.0, 1.0):
            yield cls.model_construct(
                calls=(2, 2), interfaces=1, guarded=guarded, wrong=0.0, replays=1.0, moves=0.0
            )


class _Interface(NamedTuple):
    uuid: str
    grants: list[Grant]


def _draw_token(choices: Stream, name: str) -> str:
    return f"{name}-{choices.below(2**32):08x}"


def _draw_interface(choices: Stream, number: int, first: int, *, guarded: bool) -> _Interface:
    """Draws an interface whose UUID shares its start or its end with others, to catch a solution
    that compares only a part. Each load has its own `first`."""
    uuid = f"{number // 2 + 1:08x}-7d1c-4e5a-9b02-{number % 2 + first:012x}"
    users = choices.sample(_USERS, choices.between(1, 2)) if guarded else []
    return _Interface(
        uuid, [Grant(user=u, key=_draw_token(choices, f"{u}{number}")) for u in users]
    )


class _Applications:
    """Plays the programs on all servers and clients. Each node makes one call at a time."""

    def __init__(self, client: Client, workload: BindingWorkload) -> None:
        self._client, self._workload = client, workload
        roles, choices = hosts.roles(client.nodes), client.stream("interfaces")
        self.servers, self.clients = with_role(roles, "server"), with_role(roles, "client")
        *self._interfaces, self._unknown = (
            _draw_interface(
                choices, number, client.first_number, guarded=choices.chance(workload.guarded)
            )
            for number in range(workload.interfaces + 1)
        )
        self._held: dict[int, list[_Interface]] = {server: [] for server in self.servers}
        for interface in self._interfaces:
            copies = min(len(self.servers), choices.pick([1, 1, 2, 3]))
            for server in choices.sample(self.servers, copies):
                self._held[server].append(interface)
        self._ports: dict[int, list[int]] = {server: [] for server in self.servers}
        self._busy: set[int] = set()
        self._unregistered: set[int] = set()
        self._recorded: set[int | None] = set()
        """The clients whose last call that ended DONE was a guarded one, which they can replay."""

    async def _call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        await self._client.until(lambda: node not in self._busy)
        self._busy.add(node)
        try:
            return await self._client.call(node, rpc, request)
        finally:
            self._busy.discard(node)

    async def export(self, server: int) -> None:
        """Exports the server's interfaces at so few ports that old ones are often used again."""
        choices, held = self._client.stream("server {}", server), self._held[server]
        ports = choices.sample(range(_FIRST_PORT, _FIRST_PORT + len(held) + 1), len(held))
        if len(self._ports[server]) == len(held) and choices.chance(0.4):
            ports = self._ports[server]
        self._ports[server] = ports
        offers = [
            Offer(interface=uuid, port=port, secret=_draw_token(choices, "secret"), grants=grants)
            for (uuid, grants), port in zip(held, ports, strict=True)
        ]
        with suppress(NodeDown):
            self._unregistered.add(server)
            if (await self._call(server, "Export", Offers(offers=offers))).registered:
                self._unregistered.discard(server)

    async def turn(self, node: int, choices: Stream) -> None:
        if choices.chance(self._workload.moves):
            await self._restart_process(choices)
        interface = choices.pick(self._interfaces)
        grant = choices.pick(interface.grants or [Grant()])
        if choices.chance(self._workload.wrong):
            interface, grant = self._wrong_interface_or_grant(choices, interface, grant)
        text = choices.pick(_TEXTS)
        question = Question(interface=interface.uuid, text=text, user=grant.user, key=grant.key)
        if interface.grants and choices.chance(self._workload.replays / 4):
            question.challenge = f"made up {choices.below(2**32):08x}".encode()
        if (await self._call(node, "Ask", question)).code == DONE:
            if interface.grants:
                self._recorded.add(node)
            else:
                self._recorded.discard(node)
        if node in self._recorded and choices.chance(self._workload.replays):
            if choices.chance(self._workload.moves):
                await self._restart_process(choices)
            await self._call(node, "Replay")

    async def _restart_process(self, choices: Stream) -> None:
        """Has some server export anew, perhaps with one interface more or less."""
        server = choices.pick(self.servers)
        held = self._held[server]
        if choices.chance(0.4):
            interface = choices.pick(self._interfaces)
            if interface in held:
                held.remove(interface)
            else:
                held.append(interface)
        await self.export(server)

    def _wrong_interface_or_grant(
        self, choices: Stream, wanted: _Interface, own: Grant
    ) -> tuple[_Interface, Grant]:
        if not wanted.grants or choices.chance(0.1):
            return self._unknown, own
        elsewhere = choices.pick(choices.pick(self._interfaces).grants or [Grant()])
        strangers = [Grant(user="eve", key=key) for key in (own.key, "")]
        return wanted, choices.pick([Grant(user=own.user, key="guess"), elsewhere, *strangers])

    def on_fault(self, fault: Fault) -> None:
        if fault.kind in ("crash", "restart") and not self._client.time_is_up:
            self._recorded.discard(fault.node)
            self._client.spawn(self._recover(fault))

    async def _recover(self, fault: Fault) -> None:
        """Has servers export again, and then has clients test what is left of their bindings."""
        if fault.kind == "restart":
            for server in self.servers:
                if server == fault.node or server in self._unregistered:
                    await self.export(server)
        await self._client.together(map(self._probe, self.clients[:2]))

    async def _probe(self, node: int) -> None:
        choices = self._client.stream("probe {}", node)
        with suppress(NodeDown):
            if node in self._recorded and self._workload.replays:
                await self._call(node, "Replay")
            await self.turn(node, choices)
