"""Mutual exclusion with a coordinator, which hands the lock to one node at a time."""

import asyncio

from partita import Node
from partita.v1.mutex.central_mutex_pb2 import Grant, Release, Request
from partita.v1.mutex.mutex_pb2 import AcquireRequest, ReleaseRequest


class CentralMutex(Node):
    def __init__(self) -> None:
        self.coordinator = self.nodes_with("coordinator")[0]
        self.granted = asyncio.Event()
        # Only the coordinator uses these two.
        self.taken = False
        self.queue: list[int] = []

    async def acquire(self, request: AcquireRequest) -> None:
        self.granted.clear()
        self.send(self.coordinator, Request())
        await self.granted.wait()

    def release(self, request: ReleaseRequest) -> None:
        self.send(self.coordinator, Release())

    def on_grant(self, sender: int, message: Grant) -> None:
        self.granted.set()

    def on_request(self, sender: int, message: Request) -> None:
        self.queue.append(sender)
        self.grant_next()

    def on_release(self, sender: int, message: Release) -> None:
        self.taken = False
        self.grant_next()

    def grant_next(self) -> None:
        if self.queue and not self.taken:
            self.taken = True
            self.send(self.queue.pop(0), Grant())
