"""Handlers only post to an asyncio.Queue, and one worker task keeps all state in locals."""

import asyncio

from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request


class Actor(Node):
    def start(self):
        self.inbox = asyncio.Queue()
        self.worker = asyncio.create_task(self.work())

    async def work(self):
        clock, mine, missing, deferred, entered = 0, None, 0, [], None
        while True:
            match await self.inbox.get():
                case ("acquire", entered):
                    clock += 1
                    mine, missing = (clock, self.id), len(self.peers)
                    self.broadcast(Request(timestamp=clock))
                case ("release",):
                    mine = None
                    while deferred:
                        self.send(deferred.pop(), Reply())
                case ("request", stamp, node):
                    clock = max(clock, stamp)
                    if mine and (missing == 0 or mine < (stamp, node)):
                        deferred.append(node)
                    else:
                        self.send(node, Reply())
                case ("reply",):
                    missing -= 1
                    if missing == 0:
                        entered.set_result(None)

    async def acquire(self, request):
        entered = asyncio.get_running_loop().create_future()
        self.inbox.put_nowait(("acquire", entered))
        await entered

    def release(self, request):
        self.inbox.put_nowait(("release",))

    def on_request(self, sender, message):
        self.inbox.put_nowait(("request", message.timestamp, sender))

    def on_reply(self, sender, message):
        self.inbox.put_nowait(("reply",))
