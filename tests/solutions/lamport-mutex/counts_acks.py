"""Enters once every peer has acknowledged the request, and heeds no other message for that."""

import asyncio

from partita import Node
from partita.v1.mutex.lamport_mutex_pb2 import Ack, Release, Request


class AckCounting(Node):
    def start(self):
        self.clock = 0
        self.queue = {}
        self.acked = set()
        self.turn = asyncio.Event()

    async def acquire(self, request):
        self.turn.clear()
        self.forget_acks()
        self.clock += 1
        self.queue[self.id] = self.clock
        self.ask()
        self.try_enter()
        await self.wait()

    def forget_acks(self):
        self.acked.clear()

    def ask(self):
        self.broadcast(Request(timestamp=self.clock))

    async def wait(self):
        await self.turn.wait()

    def release(self, request):
        del self.queue[self.id]
        self.broadcast(Release(timestamp=self.clock))

    def on_request(self, sender, message):
        self.observe(message.timestamp)
        self.queue[sender] = message.timestamp
        self.acknowledge(sender)

    def on_ack(self, sender, message):
        self.observe(message.timestamp)
        self.acked.add(sender)
        self.try_enter()

    def on_release(self, sender, message):
        self.observe(message.timestamp)
        self.remove(sender)
        self.try_enter()

    def observe(self, timestamp):
        self.clock = max(self.clock, timestamp) + 1

    def acknowledge(self, node):
        self.send(node, Ack(timestamp=self.clock))

    def remove(self, node):
        self.queue.pop(node, None)

    def rank(self, node):
        return self.queue[node], node

    def first(self):
        return min(self.queue, key=self.rank, default=None)

    def acknowledged(self):
        return self.acked >= set(self.peers)

    def try_enter(self):
        if self.first() == self.id and self.acknowledged():
            self.turn.set()
