"""A search by flooding: a query spreads while its ttl lasts, and hits go back the way it came."""

import asyncio

from partita.v1.file_sharing.file_sharing_pb2 import Sources, Wanted
from partita.v1.file_sharing.flood_pb2 import Hit, Query

from .transfer import Peer

REMEMBER_S = 600  # Far longer than any copy of a query lives.


class FloodingPeer(Peer):
    """A peer that searches by flooding. Subclasses say where queries go, and who has a file."""

    def __init__(self) -> None:
        super().__init__()
        self.came_from: dict[str, int] = {}  # By query id.
        self.hits: dict[str, set[int]] = {}  # By query id, for this node's open searches.

    def query_links(self) -> set[int]:
        """Returns the nodes to which this one sends queries."""
        raise NotImplementedError

    def holders(self, name: str) -> set[int]:
        """Returns the holders of a file that this node knows of without asking."""
        return {self.id} if name in self.files else set()

    async def search(self, request: Wanted) -> Sources:
        query = Query(id=self.random.randbytes(8).hex(), name=request.name, ttl=self.params["ttl"])
        self.hits[query.id] = self.holders(request.name)
        self.flood(query, self.id)
        await asyncio.sleep(query.ttl * self.params["timeout"])
        return Sources(name=request.name, holders=sorted(self.hits.pop(query.id)))

    def on_query(self, sender: int, message: Query) -> None:
        if message.id in self.came_from:
            return
        if holders := self.holders(message.name):
            self.send(sender, Hit(id=message.id, holders=sorted(holders)))
        self.flood(Query(id=message.id, name=message.name, ttl=message.ttl - 1), sender)

    def flood(self, query: Query, source: int) -> None:
        self.came_from[query.id] = source
        asyncio.get_running_loop().call_later(REMEMBER_S, self.came_from.pop, query.id)
        if query.ttl > 0:
            for neighbour in sorted(self.query_links() - {source}):
                self.send(neighbour, query)

    def on_hit(self, sender: int, message: Hit) -> None:
        if message.id in self.hits:
            self.hits[message.id].update(message.holders)
        elif message.id in self.came_from and self.came_from[message.id] != self.id:
            self.send(self.came_from[message.id], message)
