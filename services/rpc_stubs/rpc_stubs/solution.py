"""The client's stub and the server's, both driven by the interface description."""

from copy import copy
from io import BytesIO
from itertools import count
from typing import Any

from partita import Node
from partita.v1.rpc_stubs.rpc_stubs_pb2 import (
    Fetch,
    Fetched,
    Interface,
    Invocation,
    Outcome,
    Reply,
    Request,
    Store,
    Stored,
)

from .language import Definition, Place, Variable
from .xdr import pack, unpack

ZEROS = {"int": 0, "double": 0.0, "string": "", "int[]": ()}


class RemotePointer:
    """Looks like a variable to a procedure's body, but calls the client back at each use."""

    def __init__(self, node: Node, client: int, kind: str, pointer: int) -> None:
        self.node = node
        self.client = client
        self.kind = kind
        self.pointer = pointer

    async def read(self) -> Any:
        fetched = await self.node.call(self.client, Fetch(pointer=self.pointer))
        return unpack(self.kind, BytesIO(fetched.value)) if fetched.value else ZEROS[self.kind]

    async def write(self, value: Any) -> None:
        await self.node.call(self.client, Store(pointer=self.pointer, value=pack(self.kind, value)))


class Stubs(Node):
    def __init__(self) -> None:
        self.definitions: dict[str, Definition] = {}
        self.lent: dict[int, Variable] = {}  # By pointer, while its call lasts.
        self.pointers = count(1)

    def define(self, request: Interface) -> None:
        self.definitions = {each.name: each for each in map(Definition, request.procedures)}

    async def run(self, request: Invocation) -> Outcome:
        memory = [Variable.of(datum) for datum in request.memory]
        definition = self.definitions.get(request.procedure)
        if not (definition and definition.takes(memory, request.arguments)):
            return Outcome(memory=request.memory, error="no signature here fits this call")
        arguments = [memory[index] for index in request.arguments]
        stub = self.call_locally if self.role == "server" else self.call_remotely
        error = await stub(definition, arguments)
        return Outcome(memory=[variable.datum() for variable in memory], error=error)

    async def call_locally(self, definition: Definition, arguments: list[Variable]) -> str:
        pairs = zip(definition.parameters, arguments, strict=True)
        await definition.execute(
            {name: copy(given) if mode == "in" else given for (mode, _, name), given in pairs}
        )
        return ""

    # The client's stub.

    async def call_remotely(self, definition: Definition, arguments: list[Variable]) -> str:
        pairs = list(zip(definition.parameters, arguments, strict=True))
        data = b""
        pointers = []
        for (mode, kind, _), variable in pairs:
            if mode == "ref":
                pointer = next(self.pointers)
                pointers.append(pointer)
                self.lent[pointer] = variable
                data += pack("int", pointer)
            elif mode != "out":
                data += pack(kind, variable.value)
        (server,) = self.nodes_with("server")
        reply: Reply = await self.call(server, Request(procedure=definition.name, arguments=data))
        for pointer in pointers:
            del self.lent[pointer]
        results = BytesIO(reply.results)
        for (mode, kind, _), variable in pairs:
            if mode in ("out", "inout") and not reply.error:
                variable.value = unpack(kind, results)
        return reply.error

    def on_fetch(self, sender: int, message: Fetch) -> Fetched:
        variable = self.lent.get(message.pointer)
        return Fetched(value=pack(variable.kind, variable.value) if variable else b"")

    def on_store(self, sender: int, message: Store) -> Stored:
        if variable := self.lent.get(message.pointer):
            variable.value = unpack(variable.kind, BytesIO(message.value))
        return Stored()

    # The server's stub.

    async def on_request(self, sender: int, message: Request) -> Reply:
        if not (definition := self.definitions.get(message.procedure)):
            return Reply(error=f"the server has no procedure {message.procedure}")
        stream = BytesIO(message.arguments)
        places: dict[str, Place] = {}
        for mode, kind, name in definition.parameters:
            if mode == "ref":
                places[name] = RemotePointer(self, sender, kind, unpack("int", stream))
            elif mode == "out":
                places[name] = Variable(kind, ZEROS[kind])
            else:
                places[name] = Variable(kind, unpack(kind, stream))
        await definition.execute(places)
        results = b""
        for mode, kind, name in definition.parameters:
            if mode in ("out", "inout"):
                results += pack(kind, await places[name].read())
        return Reply(results=results)
