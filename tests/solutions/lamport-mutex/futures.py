"""Gathers a future for each Ack, then waits on a future in each earlier queue entry."""

import asyncio
from dataclasses import dataclass, field

from partita import Node
from partita.v1.mutex.lamport_mutex_pb2 import Ack, Release, Request


def future():
    return asyncio.get_running_loop().create_future()


@dataclass(order=True)
class Entry:
    stamp: int
    node: int
    gone: asyncio.Future = field(default_factory=future, compare=False)


class Futures(Node):
    def start(self):
        self.clock = 0
        self.entries = {}
        self.acks = {}

    def tick(self, seen=0):
        self.clock = max(self.clock, seen) + 1
        return self.clock

    async def acquire(self, request):
        mine = self.entries[self.id] = Entry(self.tick(), self.id)
        self.acks = {peer: future() for peer in self.peers}
        self.broadcast(Request(timestamp=mine.stamp))
        await asyncio.gather(*self.acks.values())
        earlier = [entry.gone for entry in self.entries.values() if entry < mine]
        if earlier:
            await asyncio.wait(earlier)

    def release(self, request):
        del self.entries[self.id]
        self.broadcast(Release(timestamp=self.tick()))

    def on_request(self, sender, message):
        self.entries[sender] = Entry(message.timestamp, sender)
        self.send(sender, Ack(timestamp=self.tick(message.timestamp)))

    def on_ack(self, sender, message):
        self.tick(message.timestamp)
        self.acks[sender].set_result(None)

    def on_release(self, sender, message):
        self.tick(message.timestamp)
        self.entries.pop(sender).gone.set_result(None)
