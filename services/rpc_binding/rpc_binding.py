"""Binding as in DCE: the directory names the host, and the host's daemon names the endpoint."""

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from partita import Node
from partita.v1.rpc_binding import rpc_binding_pb2 as wire


def prove(key: str, request: wire.Request) -> bytes:
    signed = request.challenge + (request.interface + request.text).encode()
    return hmac.digest(key.encode(), signed, "sha256")


class Endpoint:
    def __init__(self, server: int, port: int) -> None:
        self.server = server
        self.port = port
        self.challenge = b""


class Binding(Node):
    def __init__(self) -> None:
        self.offers: dict[int, wire.Offer] = {}  # By port.
        self.challenges: dict[tuple[int, int], bytes] = {}  # By client and port.
        self.directory: asyncio.Future[int] = asyncio.Future()
        self.bindings: dict[str, Endpoint] = {}  # By interface.
        self.recorded: tuple[int, wire.Request] | None = None

    async def try_call(self, to: int, message: Message) -> Any:
        """Returns the reply, or None if that node is down."""
        with suppress(TimeoutError):
            return await self.call(to, message, timeout=self.params["timeout"])

    # The server.

    async def export(self, request: wire.Offers) -> wire.Exported:
        if self.role != "server":
            return wire.Exported(registered=False)
        self.offers = {offer.port: offer for offer in request.offers}
        self.challenges = {}
        (daemon,) = self.nodes_with("daemon")
        (directory,) = self.nodes_with("directory")
        ports = [wire.Port(interface=each.interface, number=each.port) for each in request.offers]
        entry = wire.Advertise(interfaces=[port.interface for port in ports], daemon=daemon)
        registered = await self.try_call(daemon, wire.Register(ports=ports))
        advertised = await self.try_call(directory, entry)
        return wire.Exported(registered=None not in (registered, advertised))

    def on_request(self, sender: int, message: wire.Request) -> wire.Reply:
        offer = self.offers.get(message.port)
        slot = sender, message.port
        if offer is None or offer.interface != message.interface:
            return wire.Reply(code=wire.NOT_HERE)
        if offer.grants:
            challenge = self.challenges.setdefault(slot, self.random.randbytes(16))
            if message.challenge != challenge:
                return wire.Reply(code=wire.CHALLENGED, challenge=challenge)
            keys = [grant.key for grant in offer.grants if grant.user == message.user]
            if not any(hmac.compare_digest(message.proof, prove(key, message)) for key in keys):
                return wire.Reply(code=wire.DENIED, challenge=challenge)
            self.challenges[slot] = self.random.randbytes(16)
        result = hmac.digest(offer.secret.encode(), message.text.encode(), "sha256").hex()[:8]
        return wire.Reply(code=wire.DONE, result=result, challenge=self.challenges.get(slot))

    # The daemon. Its disk has each server's last Register.

    def on_register(self, sender: int, message: wire.Register) -> wire.Registered:
        self.disk[str(sender)] = message
        return wire.Registered()

    def on_resolve(self, sender: int, message: wire.Resolve) -> wire.Addresses:
        return wire.Addresses(
            addresses=[
                wire.Address(server=int(server), port=port.number)
                for server, entry in self.disk.items()
                for port in entry.ports
                if port.interface == message.interface
            ]
        )

    # The directory. Its disk has each server's last Advertise.

    def on_advertise(self, sender: int, message: wire.Advertise) -> wire.Advertised:
        self.disk[str(sender)] = message
        return wire.Advertised()

    def on_lookup(self, sender: int, message: wire.Lookup) -> wire.Hosts:
        entries = [entry for entry in self.disk.values() if message.interface in entry.interfaces]
        return wire.Hosts(daemons=sorted({entry.daemon for entry in entries}))

    def on_locate(self, sender: int, message: wire.Locate) -> None:
        if self.role == "directory":
            self.send(sender, wire.Here())

    # The client.

    async def ask(self, request: wire.Question) -> wire.Answer:
        async for endpoint in self.endpoints(request.interface):
            endpoint.challenge = request.challenge or endpoint.challenge
            code, result = await self.attempt(endpoint, request)
            if code == wire.CHALLENGED:
                code, result = await self.attempt(endpoint, request)
            if code in (wire.DONE, wire.DENIED):
                self.bindings[request.interface] = endpoint
                return wire.Answer(code=code, result=result)
        return wire.Answer(code=wire.UNAVAILABLE)

    async def endpoints(self, interface: str) -> AsyncIterator[Endpoint]:
        """Yields the endpoint that worked last, and looks others up only if they are needed."""
        if interface in self.bindings:
            yield self.bindings.pop(interface)
        directory = await self.find_directory()
        hosts = directory and await self.try_call(directory, wire.Lookup(interface=interface))
        for daemon in hosts.daemons if hosts else ():
            found = await self.try_call(daemon, wire.Resolve(interface=interface))
            for address in found.addresses if found else ():
                yield Endpoint(address.server, address.port)

    async def find_directory(self) -> int | None:
        if self.params["discovery"] == "known":
            return next(iter(self.nodes_with("directory")), None)
        if not self.directory.done():
            self.broadcast(wire.Locate())
            await asyncio.wait([self.directory], timeout=self.params["timeout"])
        return self.directory.result() if self.directory.done() else None

    def on_here(self, sender: int, message: wire.Here) -> None:
        if not self.directory.done():
            self.directory.set_result(sender)

    async def attempt(self, endpoint: Endpoint, asked: wire.Question) -> tuple[wire.Code, str]:
        request = wire.Request(port=endpoint.port, interface=asked.interface, text=asked.text)
        if endpoint.challenge:
            request.user, request.challenge = asked.user, endpoint.challenge
            request.proof = prove(asked.key, request)
        reply = await self.try_call(endpoint.server, request) or wire.Reply()
        endpoint.challenge = reply.challenge
        if reply.code == wire.DONE:
            self.recorded = endpoint.server, request
        return reply.code, reply.result

    async def replay(self, request: Empty) -> wire.Answer:
        reply = (self.recorded and await self.try_call(*self.recorded)) or wire.Reply()
        return wire.Answer(code=reply.code, result=reply.result)
