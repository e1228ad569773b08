"""Module-level state, and an acquire that polls it with asyncio.sleep."""

import asyncio

from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request

clock = 0
mine = None
missing = set()
deferred = set()


class Polling(Node):
    async def acquire(self, request):
        global clock, mine
        clock += 1
        mine = (clock, self.id)
        missing.update(self.peers)
        for peer in reversed(self.peers):
            self.send(peer, Request(timestamp=clock))
        while missing:
            await asyncio.sleep(0.05)

    def release(self, request):
        global mine
        mine = None
        while deferred:
            self.send(deferred.pop(), Reply())

    def on_request(self, sender, message):
        global clock
        clock = max(clock, message.timestamp)
        if mine and (not missing or mine < (message.timestamp, sender)):
            deferred.add(sender)
        else:
            self.send(sender, Reply())

    def on_reply(self, sender, message):
        missing.remove(sender)
