"""Module-level state, and tickets that each handler polls with asyncio.sleep."""

import asyncio

from partita import Node
from partita.v1.mutex.central_mutex_pb2 import Grant, Release, Request

tickets = 0
serving = 0
granted = False


class Polling(Node):
    async def acquire(self, request):
        global granted
        granted = False
        self.send(self.nodes_with("coordinator")[0], Request())
        while not granted:
            await asyncio.sleep(0.05)

    def release(self, request):
        self.send(self.nodes_with("coordinator")[0], Release())

    async def on_request(self, sender, message):
        global tickets
        mine = tickets
        tickets += 1
        while serving != mine:
            await asyncio.sleep(0.05)
        self.send(sender, Grant())

    def on_grant(self, sender, message):
        global granted
        granted = True

    def on_release(self, sender, message):
        global serving
        serving += 1
