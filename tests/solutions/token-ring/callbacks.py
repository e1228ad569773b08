"""A token ring on callbacks and timers, with an outbox and a set of dead nodes."""

import asyncio
from collections import deque

from partita import Node
from partita.v1.mutex.token_ring_pb2 import Ack, Election, Token


class CallbackRing(Node):
    def start(self):
        self.timeout = self.params["timeout"]
        self.dead = set()
        self.outbox = deque()
        self.behind = []
        self.waiter = self.timer = self.ack_timer = None
        self.holding = self.electing = False
        self.number = 0
        self.starters = set()
        self.watch()
        if self.id == self.nodes[0]:
            self.take()

    def later(self, seconds, action):
        return asyncio.get_running_loop().call_later(seconds, action)

    def lap(self):
        return len(self.nodes) * (self.params["hold"] + 2 * self.timeout)

    async def acquire(self, request):
        self.waiter = asyncio.get_running_loop().create_future()
        await self.waiter

    def release(self, request):
        self.leave()

    def on_token(self, sender, message):
        self.send(sender, Ack())
        self.cancel_election()
        self.take()

    def take(self):
        self.timer.cancel()
        self.holding = True
        self.pause()

    def pause(self):
        self.later(self.timeout, self.use)

    def use(self):
        if self.waiter:
            self.enter()
        else:
            self.leave()

    def enter(self):
        self.waiter.set_result(None)
        self.waiter = None

    def leave(self):
        self.holding = False
        self.watch()
        messages, self.behind = [Token(), *self.behind], []
        for message in messages:
            self.post(message)

    def successor(self):
        ring = sorted(self.nodes, key=lambda node: (node <= self.id, node))
        return next(node for node in ring if node not in self.dead)

    def post(self, message):
        self.outbox.append(message)
        if len(self.outbox) == 1:
            self.transmit()

    def transmit(self):
        while self.outbox and self.is_orphan(self.outbox[0]):
            self.outbox.popleft()
        if self.outbox:
            self.send(self.successor(), self.outbox[0])
            self.ack_timer = self.later(self.ack_wait(), self.skip)

    def is_orphan(self, message):
        return isinstance(message, Election) and message.starter in self.dead

    def ack_wait(self):
        return self.timeout

    def skip(self):
        self.dead.add(self.successor())
        self.transmit()

    def on_ack(self, sender, message):
        if self.outbox and sender == self.successor():
            self.ack_timer.cancel()
            self.outbox.popleft()
            self.transmit()

    def watch(self):
        self.elect_in(self.params["patience"] * self.lap())

    def elect_in(self, seconds):
        if self.timer:
            self.timer.cancel()
        self.timer = self.later(seconds, self.elect)

    def elect(self):
        self.electing = True
        self.number += 1
        self.empty_list()
        self.post(Election(starter=self.id, number=self.number))
        self.await_return()

    def empty_list(self):
        self.starters = set()

    def await_return(self):
        self.elect_in(self.lap())

    def cancel_election(self):
        self.electing = False

    def on_election(self, sender, message):
        self.send(sender, Ack())
        if message.starter != self.id:
            self.starters.add(message.starter)
            self.relay(message)
        elif self.electing and self.is_current(message):
            self.electing = False
            if self.wins():
                self.take()
            else:
                self.watch()

    def relay(self, message):
        if self.holding:
            self.behind.append(message)
        else:
            self.post(message)

    def is_current(self, message):
        return message.number == self.number

    def wins(self):
        return all(self.id < starter for starter in self.starters)
