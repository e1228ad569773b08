"""The programs that call through stubs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field

from partita.kit import Client, Fault, NodeDown, Stream
from partita.problems.callers import Callers, some_think, take_turns
from partita.problems.rpc_stubs.programs import some_invocation, some_procedure
from partita.problems.rpc_stubs.semantics import definitions
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Datum, Interface, Invocation, Procedure, Step

_INCREMENTS = [Step(target=name, constant=Datum(integer=1)) for name in "ab"]
_EXAMPLE = [
    Procedure(signature="f(inout int a, inout int b)", body=_INCREMENTS),
    Procedure(signature="g(ref int a, ref int b)", body=_INCREMENTS),
]
_MISSING = Procedure(signature="missing(inout int a, out string b)")


class Workload(Callers):
    procedures: Annotated[int, Field(ge=1, le=100)] = 4
    """How many random procedures the interface has."""
    redefine: bool = False
    """Each client first has one turn with an earlier interface. That has other procedures under
    the same names, and one that the server then lacks."""
    example: bool = False
    """In place of random calls, three with x = 0 that increment both parameters: f(x, x) locally,
    f(x, x) by copy/restore, and g(x, x) by remote pointers."""

    def simpler(self) -> Iterator[Self]:
        yield from super().simpler()
        if self.redefine:
            yield self.model_copy(update={"redefine": False})
        if self.procedures > 1:
            yield self.model_copy(update={"procedures": self.procedures - 1})


class _Programs:
    def __init__(
        self, client: Client, procedures: list[Procedure], missing: Procedure = _MISSING
    ) -> None:
        self._client, self._server = client, client.nodes[0]
        self._whole = Interface(procedures=procedures)
        heads = [Procedure(signature=each.signature) for each in (*procedures, missing)]
        self._heads = Interface(procedures=heads)
        self._known = definitions(self._heads)
        self._defined: set[int | None] = set()
        client.watch(self._forget)

    def _forget(self, fault: Fault) -> None:
        if fault.kind in ("crash", "restart"):
            self._defined.discard(fault.node)

    async def define(self, node: int) -> None:
        if node not in self._defined:
            interface = self._whole if node == self._server else self._heads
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
        return some_invocation(choices, name, self._known[name].parameters)


async def play(client: Client, settings: Workload) -> None:
    server, *callers = client.nodes
    if settings.example:
        programs, x = _Programs(client, _EXAMPLE), [Datum(integer=0)]
        for node, name in ((server, "f"), (callers[0], "f"), (callers[0], "g")):
            with suppress(NodeDown):
                await programs.run(node, Invocation(procedure=name, memory=x, arguments=[0, 0]))
        return
    names = [f"f{number}" for number in range(1, settings.procedures + 1)]
    choices, missing = client.stream("interface"), _MISSING
    procedures = [some_procedure(choices, name) for name in names]
    if settings.redefine:
        earlier = [some_procedure(choices, name) for name in (*names, "dropped")]
        programs, missing = _Programs(client, earlier), earlier[-1]
        for node in callers:
            with suppress(NodeDown):
                await programs.turn(node, choices)
    programs = _Programs(client, procedures, missing)
    with suppress(NodeDown):
        await programs.define(server)
    await client.together(take_turns(client, settings, node, programs.turn) for node in callers)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    return Workload.model_construct(
        calls=choices.pick([(1, 1), (1, 3), (2, 4), (2, 4), (1, 12)]),
        procedures=choices.pick([1, 2, 4]),
        think=some_think(choices, pause_s),
        redefine=choices.chance(0.15),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload.model_construct(example=True)
    yield Workload.model_construct(calls=(1, 1), procedures=1)
