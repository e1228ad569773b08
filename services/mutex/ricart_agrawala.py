"""Ricart–Agrawala: ask everyone, and answer those who come later only on the way out."""

import asyncio

from partita import Node
from partita.v1.mutex.mutex_pb2 import AcquireRequest, ReleaseRequest
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request


class RicartAgrawala(Node):
    def __init__(self) -> None:
        self.clock = 0
        self.mine: tuple[int, int] | None = None  # (timestamp, id) while waiting or inside
        self.missing: set[int] = set()
        self.deferred: list[int] = []
        self.allowed = asyncio.Event()

    async def acquire(self, request: AcquireRequest) -> None:
        self.clock += 1
        self.mine = (self.clock, self.id)
        self.missing = set(self.peers)
        self.allowed.clear()
        self.broadcast(Request(timestamp=self.clock))
        if self.missing:
            await self.allowed.wait()

    def release(self, request: ReleaseRequest) -> None:
        self.mine = None
        for peer in self.deferred:
            self.send(peer, Reply())
        self.deferred.clear()

    def on_request(self, sender: int, message: Request) -> None:
        self.clock = max(self.clock, message.timestamp)
        if self.mine and (not self.missing or self.mine < (message.timestamp, sender)):
            self.deferred.append(sender)
        else:
            self.send(sender, Reply())

    def on_reply(self, sender: int, message: Reply) -> None:
        self.missing.discard(sender)
        if not self.missing:
            self.allowed.set()
