"""A state machine with one self.now() deadline, polled by a ticker; the top id wins at once."""

import asyncio

from partita import Node
from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.election_pb2 import Leader


class Bully(Node):
    def start(self):
        self.timeout = self.params["timeout"]
        self.heartbeat = self.params["heartbeat"]
        self.higher = [peer for peer in self.peers if peer > self.id]
        self.lower = [peer for peer in self.peers if peer < self.id]
        self.leader = 0
        self.hold()
        self.ticker = asyncio.create_task(self.tick())

    def enter(self, state, seconds):
        self.state = state
        self.deadline = self.now() + seconds

    async def tick(self):
        while True:
            await asyncio.sleep(min(self.timeout, self.heartbeat) / 5)
            if self.now() < self.deadline:
                continue
            if self.state == "asking":
                self.win()
            elif self.state == "leading":
                self.deadline += self.heartbeat
                for peer in self.lower:
                    self.send(peer, Heartbeat())
            else:
                self.hold()

    def hold(self):
        self.leader = 0
        self.enter("asking", self.timeout)
        for peer in self.higher:
            self.send(peer, Election())
        if not self.higher:
            self.win()

    def win(self):
        self.leader = self.id
        self.enter("leading", self.heartbeat)
        for peer in reversed(self.lower):
            self.send(peer, Coordinator())
        self.report(Leader(id=self.id))

    def elect(self, request):
        if self.state in ("leading", "following"):
            self.hold()

    def on_election(self, sender, message):
        self.send(sender, Answer())
        if self.state == "leading":
            self.send(sender, Coordinator())
        elif self.state == "following":
            self.hold()

    def on_answer(self, sender, message):
        if self.state == "asking":
            self.enter("waiting", 2 * self.timeout)

    def on_coordinator(self, sender, message):
        self.leader = sender
        self.report(Leader(id=sender))
        self.enter("following", self.heartbeat + 1.25 * self.timeout)

    def on_heartbeat(self, sender, message):
        if sender >= self.leader:
            self.on_coordinator(sender, message)
