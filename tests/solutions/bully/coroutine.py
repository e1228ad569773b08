"""One long coroutine goes from role to role, and reads its inbox with Event and wait_for."""

import asyncio
import collections

from partita import Node
from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.election_pb2 import Leader


class Bully(Node):
    def start(self):
        self.timeout = self.params["timeout"]
        self.heartbeat = self.params["heartbeat"]
        self.inbox = collections.deque()
        self.arrived = asyncio.Event()
        self.life = asyncio.create_task(self.live())

    def post(self, kind, sender):
        self.inbox.append((kind, sender))
        self.arrived.set()

    def elect(self, request):
        self.post(Election, self.id)

    def on_election(self, sender, message):
        self.send(sender, Answer())
        self.post(Election, sender)

    def on_answer(self, sender, message):
        self.post(Answer, sender)

    def on_coordinator(self, sender, message):
        self.post(Coordinator, sender)

    def on_heartbeat(self, sender, message):
        self.post(Heartbeat, sender)

    async def receive(self, deadline):
        if not self.inbox:
            self.arrived.clear()
            try:
                await asyncio.wait_for(self.arrived.wait(), deadline - self.now())
            except TimeoutError:
                return None, None
        return self.inbox.popleft()

    async def live(self):
        leader = None
        while True:
            if leader is None:
                leader = await self.campaign()
            else:
                self.report(Leader(id=leader))
                leader = await (self.lead() if leader == self.id else self.follow(leader))

    async def campaign(self):
        for peer in self.peers:
            if peer > self.id:
                self.send(peer, Election())
        answered = False
        deadline = self.now() + self.timeout
        while True:
            kind, sender = await self.receive(deadline)
            if kind is None:
                return None if answered else self.id
            if kind in (Coordinator, Heartbeat):
                return sender
            if kind is Answer and not answered:
                answered = True
                deadline = self.now() + 2 * self.timeout

    async def lead(self):
        lower = [peer for peer in self.peers if peer < self.id]
        for peer in lower:
            self.send(peer, Coordinator())
        deadline = self.now()
        while True:
            kind, sender = await self.receive(deadline)
            if kind is None:
                deadline += self.heartbeat
                for peer in lower:
                    self.send(peer, Heartbeat())
            elif kind in (Coordinator, Heartbeat):
                return sender
            elif kind is Election and sender != self.id:
                self.send(sender, Coordinator())

    async def follow(self, leader):
        deadline = self.now() + self.heartbeat + self.timeout
        while True:
            kind, sender = await self.receive(deadline)
            if kind in (None, Election):
                return None
            if kind is Coordinator or (kind is Heartbeat and sender > leader):
                return sender
            if kind is Heartbeat and sender == leader:
                deadline = self.now() + self.heartbeat + self.timeout
