"""One coroutine waits for each phase in turn, and every node stands as soon as it wakes."""

import asyncio

from partita import Node
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.lcr_pb2 import Candidate, Elected


class Lcr(Node):
    async def start(self):
        self.woken = asyncio.Event()
        self.standing = asyncio.Event()
        self.winner = asyncio.get_running_loop().create_future()
        self.life = asyncio.create_task(self.live())

    async def live(self):
        await self.woken.wait()
        self.send(self.peers[0], Candidate(id=self.id))
        self.standing.set()
        winner = await self.winner
        self.report(Leader(id=winner))
        if self.peers[0] != winner:
            self.send(self.peers[0], Elected(id=winner))

    def elect(self, request):
        self.woken.set()

    async def on_candidate(self, sender, message):
        self.woken.set()
        await self.standing.wait()
        if message.id > self.id:
            self.send(self.peers[0], message)
        elif message.id == self.id:
            self.winner.set_result(self.id)

    def on_elected(self, sender, message):
        self.winner.set_result(message.id)
