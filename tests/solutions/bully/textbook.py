"""The textbook's rules on call_later timers, with long waits and no adoption by Heartbeat."""

import asyncio

from partita import Node
from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.election_pb2 import Leader


class Bully(Node):
    def start(self):
        self.timeout = self.params["timeout"]
        self.heartbeat = self.params["heartbeat"]
        self.leader = None
        self.timer = None
        self.hold()

    def after(self, seconds, action):
        if self.timer:
            self.timer.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, action)

    def hold(self):
        self.leader = None
        self.answered = False
        for peer in self.peers:
            if peer > self.id:
                self.send(peer, Election())
        self.after(self.timeout, self.win)

    def tell_lower(self, message):
        for peer in self.peers:
            if peer < self.id:
                self.send(peer, message)
        self.after(self.heartbeat, lambda: self.tell_lower(Heartbeat()))

    def win(self):
        self.leader = self.id
        self.report(Leader(id=self.id))
        self.tell_lower(Coordinator())

    def elect(self, request):
        if self.leader is not None:
            self.hold()

    def on_election(self, sender, message):
        self.send(sender, Answer())
        if self.leader == self.id:
            self.win()
        elif self.leader is not None:
            self.hold()

    def on_answer(self, sender, message):
        if self.leader is None and not self.answered:
            self.answered = True
            self.after(4 * self.timeout, self.hold)

    def on_coordinator(self, sender, message):
        self.leader = sender
        self.report(Leader(id=sender))
        self.on_heartbeat(sender, message)

    def on_heartbeat(self, sender, message):
        if sender == self.leader:
            self.after(3 * self.heartbeat + self.timeout, self.hold)
