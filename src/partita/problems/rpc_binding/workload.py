"""Servers that export and restart, and clients that call them with and without a right to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self

from google.protobuf.message import Message
from pydantic import Field

from partita.kit import Client, Fault, NodeDown, Rate, Stream
from partita.problems.callers import Callers, having, some_think, take_turns
from partita.problems.rpc_binding import hosts
from partita.v1.rpc_binding.rpc_binding_pb2 import DONE, Grant, Offer, Offers, Question

_USERS = ("ann", "bob")
_TEXTS = ("ping", "pong", "żółw", "")
_FIRST_PORT = 5001


class Workload(Callers):
    interfaces: Annotated[int, Field(ge=1, le=100)] = 2
    """How many the servers export between them."""
    guarded: Rate = 0.5
    """The share of interfaces that need a grant."""
    wrong: Rate = 0.15
    """The share of calls with a wrong user or key, or to an interface that nobody exports."""
    replays: Rate = 0.2
    """The share of guarded calls that are then replayed. A quarter as many begin with a challenge
    that no server gave."""
    moves: Rate = 0.1
    """The share of turns before which a server's process starts anew, at other ports and perhaps
    with other interfaces. A server whose node restarts always exports again."""

    def simpler(self) -> Iterator[Self]:
        yield from super().simpler()
        if self.interfaces > 1:
            yield self.model_copy(update={"interfaces": self.interfaces - 1})
        for key in ("guarded", "wrong", "replays", "moves"):
            if getattr(self, key):
                yield self.model_copy(update={key: 0.0})


class _Interface(NamedTuple):
    uuid: str
    grants: list[Grant]


def _token(choices: Stream, name: str) -> str:
    return f"{name}-{choices.below(2**32):08x}"


def _interface(choices: Stream, number: int, first: int, *, guarded: bool) -> _Interface:
    """A UUID is like each other one at its start or at its end. Each load has its own `first`."""
    uuid = f"{number // 2 + 1:08x}-7d1c-4e5a-9b02-{number % 2 + first:012x}"
    users = choices.sample(_USERS, choices.between(1, 2)) if guarded else []
    return _Interface(uuid, [Grant(user=u, key=_token(choices, f"{u}{number}")) for u in users])


class _Cell:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings = client, settings
        roles, choices = hosts.roles(client.nodes), client.stream("interfaces")
        self.servers, self.clients = having(roles, "server"), having(roles, "client")
        *self._interfaces, self._unknown = (
            _interface(
                choices, number, client.first_number, guarded=choices.chance(settings.guarded)
            )
            for number in range(settings.interfaces + 1)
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
        """Clients whose last call that was done was a guarded one."""

    async def _call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        await self._client.until(lambda: node not in self._busy)
        self._busy.add(node)
        try:
            return await self._client.call(node, rpc, request)
        finally:
            self._busy.discard(node)

    async def export(self, server: int) -> None:
        """Ports are few, so an old one often goes to another interface, or to the same again."""
        choices, held = self._client.stream("server {}", server), self._held[server]
        ports = choices.sample(range(_FIRST_PORT, _FIRST_PORT + len(held) + 1), len(held))
        if len(self._ports[server]) == len(held) and choices.chance(0.4):
            ports = self._ports[server]
        self._ports[server] = ports
        offers = [
            Offer(interface=uuid, port=port, secret=_token(choices, "secret"), grants=grants)
            for (uuid, grants), port in zip(held, ports, strict=True)
        ]
        with suppress(NodeDown):
            self._unregistered.add(server)
            if (await self._call(server, "Export", Offers(offers=offers))).registered:
                self._unregistered.discard(server)

    async def turn(self, node: int, choices: Stream) -> None:
        if choices.chance(self._settings.moves):
            await self._move(choices)
        interface = choices.pick(self._interfaces)
        grant = choices.pick(interface.grants or [Grant()])
        if choices.chance(self._settings.wrong):
            interface, grant = self._mistake(choices, interface, grant)
        text = choices.pick(_TEXTS)
        question = Question(interface=interface.uuid, text=text, user=grant.user, key=grant.key)
        if interface.grants and choices.chance(self._settings.replays / 4):
            question.challenge = f"made up {choices.below(2**32):08x}".encode()
        if (await self._call(node, "Ask", question)).code == DONE:
            (self._recorded.add if interface.grants else self._recorded.discard)(node)
        if node in self._recorded and choices.chance(self._settings.replays):
            if choices.chance(self._settings.moves):
                await self._move(choices)
            await self._call(node, "Replay")

    async def _move(self, choices: Stream) -> None:
        held = self._held[server := choices.pick(self.servers)]
        if choices.chance(0.4):
            interface = choices.pick(self._interfaces)
            (held.remove if interface in held else held.append)(interface)
        await self.export(server)

    def _mistake(self, choices: Stream, wanted: _Interface, own: Grant) -> tuple[_Interface, Grant]:
        if not wanted.grants or choices.chance(0.1):
            return self._unknown, own
        elsewhere = choices.pick(choices.pick(self._interfaces).grants or [Grant()])
        strangers = [Grant(user="eve", key=key) for key in (own.key, "")]
        return wanted, choices.pick([Grant(user=own.user, key="guess"), elsewhere, *strangers])

    def hear(self, fault: Fault) -> None:
        if fault.kind in ("crash", "restart") and not self._client.time_is_up:
            self._recorded.discard(fault.node)
            self._client.spawn(self._recover(fault))

    async def _recover(self, fault: Fault) -> None:
        """Servers export again, and then clients show what the fault has done to their bindings."""
        for server in self.servers if fault.kind == "restart" else ():
            if server == fault.node or server in self._unregistered:
                await self.export(server)
        await self._client.together(map(self._probe, self.clients[:2]))

    async def _probe(self, node: int) -> None:
        choices = self._client.stream("probe {}", node)
        with suppress(NodeDown):
            if node in self._recorded and self._settings.replays:
                await self._call(node, "Replay")
            await self.turn(node, choices)


async def play(client: Client, settings: Workload) -> None:
    cell = _Cell(client, settings)
    await client.together(map(cell.export, cell.servers))
    client.watch(cell.hear)
    await client.together(take_turns(client, settings, node, cell.turn) for node in cell.clients)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """A client with no turns makes its first call just after a fault."""
    return Workload.model_construct(
        calls=choices.pick([(0, 1), (0, 3), (2, 4), (2, 5), (0, 12)]),
        think=some_think(choices, pause_s),
        interfaces=choices.pick([1, 2, 2, 3]),
        guarded=choices.pick([0.0, 0.5, 1.0, 1.0]),
        wrong=choices.pick([0.0, 0.3]),
        replays=choices.pick([0.05, 0.4]),
        moves=choices.pick([0.0, 0.3]),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for guarded in (0.0, 1.0):
        yield Workload.model_construct(
            calls=(2, 2), interfaces=1, guarded=guarded, wrong=0.0, replays=1.0, moves=0.0
        )
