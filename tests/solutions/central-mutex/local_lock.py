"""An asyncio.Lock is the queue, and the coordinator's own client takes it without messages."""

import asyncio

from partita import Node
from partita.v1.mutex.central_mutex_pb2 import Grant, Release, Request


class LocalLock(Node):
    def start(self):
        self.boss = self.nodes_with("coordinator")[0]
        self.lock = asyncio.Lock()
        self.answer = None

    async def acquire(self, request):
        if self.id == self.boss:
            await self.lock.acquire()
            return
        self.answer = asyncio.get_running_loop().create_future()
        self.send(self.boss, Request())
        await self.answer

    def release(self, request):
        if self.id == self.boss:
            self.lock.release()
        else:
            self.send(self.boss, Release())

    async def on_request(self, sender, message):
        await self.lock.acquire()
        self.send(sender, Grant())

    def on_grant(self, sender, message):
        self.answer.set_result(None)

    def on_release(self, sender, message):
        self.lock.release()
