"""Remote objects: a registry of names, proxies that follow a move, and skeletons."""

import asyncio
from itertools import count

from partita import Node
from partita.v1.rmi import rmi_pb2 as wire


class Proxy:
    def __init__(self, node: Node, reference: wire.Reference) -> None:
        self.node = node
        self.reference = reference

    async def invoke(
        self, method: str, amount: int = 0, argument: "Proxy | None" = None
    ) -> wire.Reply:
        passed = argument.reference if argument else None
        request = wire.Request(
            key=self.reference.key, method=method, amount=amount, argument=passed
        )
        while True:
            reply: wire.Reply = await self.node.call(self.reference.server, request)
            if not reply.HasField("moved"):
                return reply
            self.reference = reply.moved


class Servant:
    """The remote object itself, on the server that has it now."""

    def __init__(self, total: int, link: Proxy | None = None) -> None:
        self.total = total
        self.link = link


class Rmi(Node):
    def __init__(self) -> None:
        (self.registry,) = self.nodes_with("registry")
        self.bound: dict[str, wire.Reference] = {}  # The registry's, by name.
        self.proxies: dict[str, Proxy] = {}  # A client's, by variable.
        self.keys: dict[str, str] = {}  # A server's, by name. The rest is by key.
        self.servants: dict[str, Servant] = {}
        self.departed: dict[str, asyncio.Future[wire.Reference]] = {}
        self.serials = count(1)

    # The registry.

    def on_bind(self, sender: int, message: wire.Bind) -> wire.Bound:
        self.bound[message.name] = message.reference
        return wire.Bound()

    def on_lookup(self, sender: int, message: wire.Lookup) -> wire.Found:
        return wire.Found(reference=self.bound.get(message.name))

    # A client.

    async def find(self, request: wire.Search) -> wire.Outcome:
        found = await self.call(self.registry, wire.Lookup(name=request.name))
        if not found.HasField("reference"):
            return wire.Outcome(error=f"no object is named {request.name}")
        self.proxies[request.proxy] = Proxy(self, found.reference)
        return wire.Outcome()

    async def invoke(self, request: wire.Invocation) -> wire.Outcome:
        proxy = self.proxies.get(request.proxy)
        argument = None
        if request.method == "set_link":
            argument = self.proxies.get(request.other)
        if proxy is None or (request.method == "set_link" and argument is None):
            return wire.Outcome(error="that variable has no proxy")
        reply = await proxy.invoke(request.method, request.amount, argument)
        if reply.HasField("result"):
            self.proxies[request.other] = Proxy(self, reply.result)
        return wire.Outcome(total=reply.total, error=reply.error)

    # A server.

    async def create(self, request: wire.Creation) -> wire.Outcome:
        self.keys[request.name] = key = f"{self.id}.{next(self.serials)}"
        self.servants[key] = Servant(request.total)
        reference = wire.Reference(server=self.id, key=key)
        await self.call(self.registry, wire.Bind(name=request.name, reference=reference))
        return wire.Outcome()

    async def move(self, request: wire.Migration) -> wire.Outcome:
        if request.name not in self.keys:
            return wire.Outcome(error=f"no object here is named {request.name}")
        key = self.keys.pop(request.name)
        servant = self.servants.pop(key)
        self.departed[key] = arrival = asyncio.Future[wire.Reference]()
        link = servant.link.reference if servant.link else None
        state = wire.Transfer(key=key, name=request.name, total=servant.total, link=link)
        await self.call(request.to, state)
        reference = wire.Reference(server=request.to, key=key)
        arrival.set_result(reference)
        await self.call(self.registry, wire.Bind(name=request.name, reference=reference))
        return wire.Outcome()

    def on_transfer(self, sender: int, message: wire.Transfer) -> wire.Transferred:
        link = Proxy(self, message.link) if message.HasField("link") else None
        self.keys[message.name] = message.key
        self.servants[message.key] = Servant(message.total, link)
        return wire.Transferred()

    async def on_request(self, sender: int, message: wire.Request) -> wire.Reply:
        """Calls the method on the servant, as a skeleton does, or says where it has moved."""
        servant = self.servants.get(message.key)
        if servant is None and message.key in self.departed:
            return wire.Reply(moved=await self.departed[message.key])
        if servant is None:
            return wire.Reply(error=f"node {self.id} has no object {message.key}")
        match message.method, servant.link:
            case "add", _:
                servant.total += message.amount
                return wire.Reply(total=servant.total)
            case "set_link", _:
                servant.link = Proxy(self, message.argument)
                return wire.Reply()
            case "get_link", Proxy() as link:
                return wire.Reply(result=link.reference)
            case "add_to_link", Proxy() as link:
                return await link.invoke("add", message.amount)
        return wire.Reply(error=f"there is no method {message.method}, or no link for it")
