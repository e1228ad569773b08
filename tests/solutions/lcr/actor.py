"""An actor: handlers fill a queue, and one worker task with its state in locals drains it."""

import asyncio

from partita import Node
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.lcr_pb2 import Candidate, Elected


class Lcr(Node):
    def start(self):
        self.inbox = asyncio.Queue()
        self.worker = asyncio.create_task(self.work())

    async def elect(self, request):
        await self.inbox.put(request)

    async def on_candidate(self, sender, message):
        await self.inbox.put(message)

    async def on_elected(self, sender, message):
        await self.inbox.put(message)

    async def work(self):
        awake = False
        while True:
            match await self.inbox.get():
                case Elected(id=winner):
                    if winner != self.id:
                        self.broadcast(Elected(id=winner))
                    self.report(Leader(id=winner))
                    return
                case Candidate(id=other) if other == self.id:
                    self.broadcast(Elected(id=other))
                case Candidate(id=other) if other > self.id:
                    self.broadcast(Candidate(id=other))
                case _ if not awake:
                    self.broadcast(Candidate(id=self.id))
            awake = True
