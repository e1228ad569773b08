"""An asyncio.Condition over the latest stamp from each peer, with needless Acks left out."""

import asyncio

from partita import Node
from partita.v1.mutex.lamport_mutex_pb2 import Ack, Release, Request


class FewerAcks(Node):
    def start(self):
        self.clock = 0
        self.requests = {}
        self.heard = dict.fromkeys(self.peers, 0)
        self.told = dict.fromkeys(self.peers, 0)
        self.changed = asyncio.Condition()

    def tell(self, nodes, kind):
        self.clock += 1
        for node in nodes:
            self.told[node] = self.clock
            self.send(node, kind(timestamp=self.clock))

    def hear(self, sender, message):
        self.clock = max(self.clock, message.timestamp) + 1
        self.heard[sender] = message.timestamp
        self.changed.notify_all()

    def my_turn(self):
        mine = self.requests[self.id]
        first = min((stamp, node) for node, stamp in self.requests.items())
        return first == (mine, self.id) and min(self.heard.values()) > mine

    async def acquire(self, request):
        async with self.changed:
            self.tell(self.peers, Request)
            self.requests[self.id] = self.clock
            await self.changed.wait_for(self.my_turn)

    async def release(self, request):
        async with self.changed:
            del self.requests[self.id]
            self.tell(self.peers, Release)

    async def on_request(self, sender, message):
        async with self.changed:
            self.hear(sender, message)
            self.requests[sender] = message.timestamp
            if self.told[sender] <= message.timestamp:
                self.tell([sender], Ack)

    async def on_ack(self, sender, message):
        async with self.changed:
            self.hear(sender, message)

    async def on_release(self, sender, message):
        async with self.changed:
            self.hear(sender, message)
            del self.requests[sender]
