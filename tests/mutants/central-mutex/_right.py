"""A right solution, cut into small methods for the mutants to override."""

import asyncio

from partita import Node
from partita.v1.mutex.central_mutex_pb2 import Grant, Release, Request


class Right(Node):
    def start(self):
        self.coordinator = self.nodes_with("coordinator")[0]
        self.granted = asyncio.Event()
        self.holder = None
        self.waiting = []

    async def acquire(self, request):
        self.reset()
        self.ask()
        await self.wait()

    def reset(self):
        self.granted.clear()

    def ask(self):
        self.send(self.coordinator, Request())

    async def wait(self):
        await self.granted.wait()

    def release(self, request):
        self.send(self.coordinator, Release())

    def on_grant(self, sender, message):
        self.granted.set()

    def on_request(self, sender, message):
        if self.holder is None:
            self.grant(sender)
        else:
            self.enqueue(sender)

    def on_release(self, sender, message):
        self.holder = None
        if self.waiting:
            self.grant(self.dequeue())

    def enqueue(self, node):
        self.waiting.append(node)

    def dequeue(self):
        return self.waiting.pop(0)

    def grant(self, node):
        self.holder = node
        self.send(node, Grant())
