"""Handlers only note the highest ids heard in module globals, and a ticker acts on them."""

import asyncio

from partita import Node
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.lcr_pb2 import Candidate, Elected

heard = {"best": 0, "winner": 0}


class Lcr(Node):
    def start(self):
        self.ticker = asyncio.create_task(self.tick())

    def elect(self, request):
        heard["best"] = max(heard["best"], self.id)

    def on_candidate(self, sender, message):
        heard["best"] = max(heard["best"], self.id, message.id)
        if message.id == self.id:
            heard["winner"] = self.id

    def on_elected(self, sender, message):
        heard["winner"] = message.id

    async def tick(self):
        passed_on = 0
        while not heard["winner"]:
            if heard["best"] > passed_on:
                passed_on = heard["best"]
                self.send(self.peers[0], Candidate(id=passed_on))
            await asyncio.sleep(0.1)
        self.report(Leader(id=heard["winner"]))
        self.send(self.peers[0], Elected(id=heard["winner"]))
