"""Polls a heap with asyncio.sleep, and its clock starts at the id and goes up in tens."""

import asyncio
import heapq

from partita import Node
from partita.v1.mutex.lamport_mutex_pb2 import Ack, Release, Request


class Polling(Node):
    def start(self):
        self.clock = self.id
        self.heap = []
        self.acks = 0

    def tick(self, seen=0):
        self.clock = max(self.clock, seen) + 10
        return self.clock

    def drop(self, node):
        self.heap = [entry for entry in self.heap if entry[1] != node]
        heapq.heapify(self.heap)

    async def acquire(self, request):
        self.acks = 0
        heapq.heappush(self.heap, (self.tick(), self.id))
        self.broadcast(Request(timestamp=self.clock))
        while self.acks < len(self.peers) or self.heap[0][1] != self.id:
            await asyncio.sleep(0.05)

    def release(self, request):
        self.drop(self.id)
        self.broadcast(Release(timestamp=self.tick()))

    def on_request(self, sender, message):
        heapq.heappush(self.heap, (message.timestamp, sender))
        self.send(sender, Ack(timestamp=self.tick(message.timestamp)))

    def on_ack(self, sender, message):
        self.tick(message.timestamp)
        self.acks += 1

    def on_release(self, sender, message):
        self.tick(message.timestamp)
        self.drop(sender)
