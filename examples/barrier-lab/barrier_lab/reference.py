"""A barrier: tell the coordinator, and wait until it has heard from everyone."""

import asyncio

from barrier_lab.barrier_pb2 import WaitRequest
from barrier_lab.central_pb2 import Arrived, Go
from partita import Node


class CentralBarrier(Node):
    def __init__(self) -> None:
        self.arrived = 0
        self.go = asyncio.Event()

    async def wait(self, request: WaitRequest) -> None:
        self.go.clear()
        self.send(min(self.nodes), Arrived())
        await self.go.wait()

    def on_arrived(self, sender: int, message: Arrived) -> None:
        self.arrived += 1
        if self.arrived == len(self.nodes):
            self.arrived = 0
            for node in self.nodes:
                self.send(node, Go())

    def on_go(self, sender: int, message: Go) -> None:
        self.go.set()
