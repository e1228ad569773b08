"""No deferred list: a Request's handler awaits the release, and a Semaphore counts Replies."""

import asyncio
from dataclasses import dataclass, field

from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request


@dataclass
class Attempt:
    rank: tuple
    inside: bool = False
    over: asyncio.Event = field(default_factory=asyncio.Event)


class WaitingHandlers(Node):
    def start(self):
        self.clock = 0
        self.attempt = None
        self.replies = asyncio.Semaphore(0)

    async def acquire(self, request):
        self.clock += 1
        self.attempt = Attempt((self.clock, self.id))
        self.broadcast(Request(timestamp=self.clock))
        for _ in self.peers:
            await self.replies.acquire()
        self.attempt.inside = True

    def release(self, request):
        self.attempt.over.set()
        self.attempt = None

    async def on_request(self, sender, message):
        self.clock = max(self.clock, message.timestamp)
        mine = self.attempt
        if mine and (mine.inside or mine.rank < (message.timestamp, sender)):
            await mine.over.wait()
        self.send(sender, Reply())

    def on_reply(self, sender, message):
        self.replies.release()
