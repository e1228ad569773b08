"""A right solution, cut into small methods for the mutants to override."""

import asyncio

from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request


class Right(Node):
    def start(self):
        self.clock = 0
        self.stamp = 0
        self.state = "idle"
        self.replied = set()
        self.deferred = []
        self.permitted = asyncio.Event()

    async def acquire(self, request):
        self.permitted.clear()
        self.forget_replies()
        self.state = "waiting"
        self.tick()
        self.stamp = self.clock
        self.ask()
        await self.wait()
        self.state = "inside"

    def forget_replies(self):
        self.replied.clear()

    def tick(self):
        self.clock += 1

    def ask(self):
        self.broadcast(Request(timestamp=self.stamp))

    async def wait(self):
        await self.permitted.wait()

    def release(self, request):
        self.state = "idle"
        for node in self.deferred:
            self.send(node, Reply())
        self.forget_deferred()

    def forget_deferred(self):
        self.deferred.clear()

    def on_request(self, sender, message):
        self.observe(message.timestamp)
        if self.defers(message.timestamp, sender):
            self.defer(sender)
        else:
            self.send(sender, Reply())

    def observe(self, timestamp):
        self.clock = max(self.clock, timestamp)

    def defers(self, timestamp, node):
        if self.state == "waiting":
            return self.goes_before(timestamp, node)
        return self.state == "inside"

    def goes_before(self, timestamp, node):
        return (self.stamp, self.id) < (timestamp, node)

    def defer(self, node):
        self.deferred.append(node)

    def on_reply(self, sender, message):
        self.replied.add(sender)
        if self.enough():
            self.permitted.set()

    def enough(self):
        return self.replied >= set(self.peers)
