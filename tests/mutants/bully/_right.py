"""A right bully in small methods, for each mutant to override one of."""

import asyncio

from partita import Node
from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.election_pb2 import Leader


class Right(Node):
    def start(self):
        self.timeout = self.params["timeout"]
        self.heartbeat = self.params["heartbeat"]
        self.leader = 0
        self.electing = False
        self.answered = False
        self.timer = None
        self.boot()

    def boot(self):
        self.hold()

    def cancel(self):
        if self.timer:
            self.timer.cancel()

    def after(self, seconds, action):
        self.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, action)

    def tell_lower(self, message):
        for peer in self.peers:
            if peer < self.id:
                self.send(peer, message)

    def hold(self):
        if not self.electing:
            self.ask()

    def ask(self):
        self.electing = True
        self.answered = False
        for peer in self.peers:
            if peer > self.id:
                self.send(peer, Election())
        self.await_answer()

    def await_answer(self):
        self.after(self.timeout, self.win)

    def await_coordinator(self):
        self.after(2 * self.timeout, self.ask)

    def name(self, leader):
        self.leader = leader
        self.report(Leader(id=leader))

    def win(self):
        self.electing = False
        self.name(self.id)
        self.tell_lower(Coordinator())
        self.lead()

    def lead(self):
        self.after(self.heartbeat, self.beat)

    def beat(self):
        self.tell_lower(Heartbeat())
        self.after(self.heartbeat, self.beat)

    def follow(self, leader):
        self.electing = False
        self.name(leader)
        self.watch()

    def silence(self):
        return self.heartbeat + self.timeout

    def watch(self):
        self.after(self.silence(), self.hold)

    def adopt(self, leader):
        self.follow(leader)

    def elect(self, request):
        self.hold()

    def on_election(self, sender, message):
        self.send(sender, Answer())
        if self.leader == self.id and not self.electing:
            self.send(sender, Coordinator())
        else:
            self.hold()

    def on_answer(self, sender, message):
        if self.electing and not self.answered:
            self.answered = True
            self.await_coordinator()

    def on_coordinator(self, sender, message):
        self.follow(sender)

    def on_heartbeat(self, sender, message):
        if sender > self.leader:
            self.adopt(sender)
        elif self.shows_life(sender) and not self.electing:
            self.watch()

    def shows_life(self, sender):
        return sender == self.leader
