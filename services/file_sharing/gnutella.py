"""Gnutella: pings build an overlay, queries flood it, and hits go back the way they came."""

import asyncio

from google.protobuf.empty_pb2 import Empty

from partita.v1.file_sharing.file_sharing_pb2 import File, Neighbours
from partita.v1.file_sharing.gnutella_pb2 import Ping, Pong

from .flood import FloodingPeer


class Gnutella(FloodingPeer):
    def __init__(self) -> None:
        super().__init__()
        self.neighbours = set(self.peers)
        self.heard: set[int] = set()  # Those that showed a sign of life in this round.
        self.host_cache: set[int] = set()  # Those that pongs have named.

    # The overlay.

    async def start(self) -> None:
        reported = None
        while True:
            spare = sorted(self.host_cache - self.neighbours or set(self.peers) - self.neighbours)
            self.random.shuffle(spare)
            missing = max(0, self.params["degree"] - len(self.neighbours))
            self.heard = set()
            await asyncio.gather(*map(self.ping, [*sorted(self.neighbours), *spare[:missing]]))
            self.neighbours &= self.heard
            if reported != sorted(self.neighbours):
                reported = sorted(self.neighbours)
                self.report(Neighbours(ids=reported))
            await asyncio.sleep(self.params["heartbeat"])

    async def ping(self, node: int) -> None:
        try:
            pong: Pong = await self.call(node, Ping(), self.params["timeout"])
        except TimeoutError:
            self.host_cache.discard(node)
        else:
            self.add_neighbour(node)
            self.host_cache |= set(pong.neighbours) - {self.id}

    def on_ping(self, sender: int, message: Ping) -> Pong:
        self.add_neighbour(sender)
        return Pong(neighbours=sorted(self.neighbours))

    def add_neighbour(self, node: int) -> None:
        self.neighbours.add(node)
        self.heard.add(node)

    # The search: a node answers for itself alone, and floods all its neighbours.

    def query_links(self) -> set[int]:
        return self.neighbours

    def publish(self, request: File) -> None:
        self.files[request.name] = request.content

    def leave(self, request: Empty) -> None:
        self.files.clear()
