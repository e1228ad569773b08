"""Super-peers: each is an index for its leaves, and queries flood only among them."""

import asyncio
from collections import deque

from google.protobuf.empty_pb2 import Empty

from partita.v1.file_sharing.file_sharing_pb2 import File, Neighbours
from partita.v1.file_sharing.super_peer_pb2 import Register, Registered

from .flood import FloodingPeer


class SuperPeer(FloodingPeer):
    def __init__(self) -> None:
        super().__init__()
        self.homes = deque(self.peers)  # A leaf's super-peers. It is registered with the first.
        self.lists: dict[int, set[str]] = {}  # A super-peer's leaves, with their files.
        self.expiry: dict[int, asyncio.TimerHandle] = {}  # By leaf.

    # Registration.

    async def start(self) -> None:
        self.report(Neighbours(ids=self.peers))
        while self.role == "leaf":
            if await self.register():
                await asyncio.sleep(self.params["heartbeat"])

    async def register(self) -> bool:
        """Sends the file list home. If the home is dead, moves to the next and returns False."""
        home = self.homes[0]
        message = Register(names=sorted(self.files))
        try:
            reply: Registered = await self.call(home, message, self.params["timeout"])
        except TimeoutError:
            if self.homes[0] == home:  # Or another call has moved on already.
                self.homes.rotate(-1)
                self.report(Neighbours(ids=[self.homes[0]]))
            return False
        self.homes.extend(sorted(set(reply.super_peers) - set(self.homes)))
        return True

    def on_register(self, sender: int, message: Register) -> Registered:
        self.lists[sender] = set(message.names)
        if sender in self.expiry:
            self.expiry[sender].cancel()
        silence_s = 2 * (self.params["heartbeat"] + self.params["timeout"])
        loop = asyncio.get_running_loop()
        self.expiry[sender] = loop.call_later(silence_s, self.lists.pop, sender)
        return Registered(super_peers=self.peers)

    async def publish(self, request: File) -> None:
        self.files[request.name] = request.content
        if self.role == "leaf":
            await self.register()

    async def leave(self, request: Empty) -> None:
        self.files.clear()
        if self.role == "leaf":
            await self.register()

    # The search: a leaf asks its home. Super-peers answer for their leaves, and flood each other.

    def query_links(self) -> set[int]:
        return {self.homes[0]} if self.role == "leaf" else set(self.peers)

    def holders(self, name: str) -> set[int]:
        leaves = {leaf for leaf, names in self.lists.items() if name in names}
        return leaves | super().holders(name)
