"""Napster: one index knows who has what, and the files go from peer to peer."""

from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from partita.v1.file_sharing.file_sharing_pb2 import File, Sources, Wanted
from partita.v1.file_sharing.napster_pb2 import Ack, Announce, Listing, Lookup, Withdraw

from .transfer import Peer


class Napster(Peer):
    def __init__(self) -> None:
        super().__init__()
        self.holders: dict[str, set[int]] = {}  # By name. Only the index has any.

    # A peer.

    async def publish(self, request: File) -> None:
        self.files[request.name] = request.content
        await self.ask_index(Announce(name=request.name))

    async def leave(self, request: Empty) -> None:
        self.files.clear()
        await self.ask_index(Withdraw())

    async def search(self, request: Wanted) -> Sources:
        listing = await self.ask_index(Lookup(name=request.name))
        return Sources(name=request.name, holders=listing.holders if listing else [])

    async def ask_index(self, message: Message) -> Any:
        """Returns the index's reply, or None if it is dead."""
        (index,) = self.nodes_with("index")
        try:
            return await self.call(index, message, self.params["timeout"])
        except TimeoutError:
            return None

    # The index.

    def on_announce(self, sender: int, message: Announce) -> Ack:
        self.holders.setdefault(message.name, set()).add(sender)
        return Ack()

    def on_withdraw(self, sender: int, message: Withdraw) -> Ack:
        for holders in self.holders.values():
            holders.discard(sender)
        return Ack()

    def on_lookup(self, sender: int, message: Lookup) -> Listing:
        return Listing(holders=sorted(self.holders.get(message.name, ())))
