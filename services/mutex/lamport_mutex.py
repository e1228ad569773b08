"""Lamport's mutual exclusion: every node keeps the same queue, ordered by logical time."""

import asyncio

from partita import Node
from partita.v1.mutex.lamport_mutex_pb2 import Ack, Release, Request
from partita.v1.mutex.mutex_pb2 import AcquireRequest, ReleaseRequest


class LamportMutex(Node):
    def __init__(self) -> None:
        self.clock = 0
        self.request_queue: dict[int, int] = {}  # each waiting node's timestamp
        self.latest = dict.fromkeys(self.peers, 0)  # the last timestamp heard from each peer
        self.my_turn = asyncio.Event()

    async def acquire(self, request: AcquireRequest) -> None:
        self.clock += 1
        self.request_queue[self.id] = self.clock
        self.my_turn.clear()
        self.broadcast(Request(timestamp=self.clock))
        self.check_turn()
        await self.my_turn.wait()

    def release(self, request: ReleaseRequest) -> None:
        self.clock += 1
        self.request_queue.pop(self.id, None)
        self.broadcast(Release(timestamp=self.clock))

    def on_request(self, sender: int, message: Request) -> None:
        self.request_queue[sender] = message.timestamp
        self.observe(sender, message.timestamp)
        self.send(sender, Ack(timestamp=self.clock))

    def on_ack(self, sender: int, message: Ack) -> None:
        self.observe(sender, message.timestamp)

    def on_release(self, sender: int, message: Release) -> None:
        self.request_queue.pop(sender, None)
        self.observe(sender, message.timestamp)

    def observe(self, sender: int, timestamp: int) -> None:
        self.clock = max(self.clock, timestamp) + 1
        self.latest[sender] = timestamp
        self.check_turn()

    def check_turn(self) -> None:
        """Enters when first in the queue, once no earlier request can still be on its way."""
        if self.id in self.request_queue:
            mine = (self.request_queue[self.id], self.id)
            first = min((stamp, node) for node, stamp in self.request_queue.items())
            all_later = all((stamp, peer) > mine for peer, stamp in self.latest.items())
            if mine == first and all_later:
                self.my_turn.set()
