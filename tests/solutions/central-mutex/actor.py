"""One coordinator task that takes Requests from an asyncio.Queue and waits out each turn."""

import asyncio

from partita import Node
from partita.v1.mutex.central_mutex_pb2 import Grant, Release, Request


class Actor(Node):
    def start(self):
        self.boss = self.nodes_with("coordinator")[0]
        self.requests = asyncio.Queue()
        self.releases = asyncio.Queue()
        self.grants = asyncio.Queue()
        if self.role == "coordinator":
            self.worker = asyncio.create_task(self.serve())

    async def serve(self):
        while True:
            self.send(await self.requests.get(), Grant())
            await self.releases.get()

    async def acquire(self, request):
        self.send(self.boss, Request())
        await self.grants.get()

    def release(self, request):
        self.send(self.boss, Release())

    def on_request(self, sender, message):
        self.requests.put_nowait(sender)

    def on_grant(self, sender, message):
        self.grants.put_nowait(sender)

    def on_release(self, sender, message):
        self.releases.put_nowait(sender)
