"""The programs that define procedures and call them through stubs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from partita.kit import Client, Fault, Field, Fixed, NodeDown, Stream
from partita.kit.client_nodes import ClientNodes, draw_think
from partita.problems.rpc_stubs.random_calls import draw_invocation, draw_procedure
from partita.problems.rpc_stubs.semantics import definitions
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Datum, Interface, Invocation, Procedure, Step

_INCREMENTS = [Step(target=name, constant=Datum(integer=1)) for name in "ab"]
_EXAMPLE = [
    Procedure(signature="f(inout int a, inout int b)", body=_INCREMENTS),
    Procedure(signature="g(ref int a, ref int b)", body=_INCREMENTS),
]
_MISSING = Procedure(signature="missing(inout int a, out string b)")


class StubWorkload(ClientNodes):
    """Each client calls random procedures on random variables."""

    smallest_in_words = "f(x, x) in its three forms, and one call from each client"
    local_calls = frozenset({"Define", "Run"})

    procedures: Annotated[int, Field(ge=1, le=100)] = 4
    """How many random procedures the interface has."""
    redefine: bool = False
    """Each client first has one turn with an earlier interface. That has other procedures under
    the same names, and one that the server then lacks."""
    example: Annotated[bool, Fixed] = False
    """In place of random calls, three with x = 0 that increment both parameters: f(x, x) locally,
    f(x, x) by copy/restore, and g(x, x) by remote pointers."""

    async def run(self, client: Client) -> None:
        if self.example:
            await _run_example(client)
            return
        server, *callers = client.nodes
        choices, missing = client.stream("interface"), _MISSING
        names = [f"f{number}" for number in range(1, self.procedures + 1)]
        procedures = [draw_procedure(choices, name) for name in names]
        if self.redefine:
            earlier = [draw_procedure(choices, name) for name in (*names, "dropped")]
            missing = earlier[-1]
            programs = _Programs(client, earlier)
            for node in callers:
                with suppress(NodeDown):
                    await programs.turn(node, choices)
        programs = _Programs(client, procedures, missing)
        with suppress(NodeDown):
            await programs.define(server)
        await self.take_turns(client, callers, programs.turn)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        return cls.model_construct(
            calls=choices.pick([(1, 1), (1, 3), (2, 4), (2, 4), (1, 12)]),
            procedures=choices.pick([1, 2, 4]),
            think=draw_think(choices, pause_s),
            redefine=choices.chance(0.15),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(example=True)
        yield cls.model_construct(calls=(1, 1), procedures=1)


async def _run_example(client: Client) -> None:
    server, caller, *_ = client.nodes
    programs, memory = _Programs(client, _EXAMPLE), [Datum(integer=0)]
    for node, name in ((server, "f"), (caller, "f"), (caller, "g")):
        with suppress(NodeDown):
            await programs.run(node, Invocation(procedure=name, memory=memory, arguments=[0, 0]))


class _Programs:
    """Plays the programs on all nodes, under one interface. The server lacks `missing`."""

    def __init__(
        self, client: Client, procedures: list[Procedure], missing: Procedure = _MISSING
    ) -> None:
        self._client, self._server = client, client.nodes[0]
        self._with_bodies = Interface(procedures=procedures)
        signatures = [Procedure(signature=each.signature) for each in (*procedures, missing)]
        self._signatures = Interface(procedures=signatures)
        self._known = definitions(self._signatures)
        self._defined: set[int | None] = set()
        client.watch(self._on_fault)

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind in ("crash", "restart"):
            self._defined.discard(fault.node)

    async def define(self, node: int) -> None:
        """Gives the node the interface, unless it has had it since it booted."""
        if node not in self._defined:
            interface = self._with_bodies if node == self._server else self._signatures
            await self._client.call(node, "Define", interface)
            self._defined.add(node)

    async def run(self, node: int, invocation: Invocation) -> None:
        await self.define(self._server)
        await self.define(node)
        await self._client.call(node, "Run", invocation)

    async def turn(self, node: int, choices: Stream) -> None:
        *real, missing = self._known
        if choices.chance(0.15):
            await self.run(self._server, self._invocation(choices, choices.pick(real)))
        name = missing if choices.chance(0.03) else choices.pick(real)
        invocation = self._invocation(choices, name)
        await self.run(node, invocation)
        if choices.chance(0.1):  # No stub may answer from a cache.
            await self.run(node, invocation)

    def _invocation(self, choices: Stream, name: str) -> Invocation:
        return draw_invocation(choices, name, self._known[name].parameters)
