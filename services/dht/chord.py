"""Chord, with Zave's corrected maintenance. Lookups are iterative: their origin asks each hop."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, takewhile
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from partita import Node
from partita.v1.dht.chord_pb2 import (
    Farewell,
    Fetch,
    Fetched,
    Find,
    Keep,
    Kept,
    Neighbours,
    Notify,
    Probe,
    Step,
)
from partita.v1.dht.dht_pb2 import Contact, Entry, Held, Item, Joined, Owner, Query, Table, Value

ROUNDS_PER_REPAIR = 5


class Chord(Node):
    def __init__(self) -> None:
        self.size: int = 2 ** self.params["bits"]
        self.copies: int = self.params["copies"]
        self.successor_count: int = self.params["successors"]
        self.maintenance: asyncio.Task[None] | None = None
        self.reset()

    def reset(self) -> None:
        self.member = False
        self.predecessors: list[int] = []
        self.successors = [self.id]
        self.fingers = [self.id] * self.params["bits"] if self.params["lookup"] == "fingers" else []
        self.items: dict[int, Item] = {}
        self.reported: list[list[int]] = []

    def within(self, place: int, after: int, last: int) -> bool:
        """Says whether a place is in (after, last], the whole circle if the two are equal."""
        return (place - after - 1) % self.size <= (last - after - 1) % self.size

    def between(self, place: int, after: int, before: int) -> bool:
        """Says whether a place is in (after, before)."""
        return (place - after - 1) % self.size < (before - after - 1) % self.size

    def until_self(self, nodes: Iterable[int], most: int) -> list[int]:
        """Cuts a list of neighbours off where it comes round to this node, as on a small ring."""
        return list(takewhile(lambda node: node != self.id, nodes))[:most] or [self.id]

    async def ask(self, node: int, message: Message) -> Any:
        """Returns the reply, or None if the node is dead or no member."""
        try:
            reply = await self.call(node, message, timeout=self.params["timeout"])
        except TimeoutError:
            return None
        return None if reply.absent else reply

    def report_table(self) -> None:
        table = [self.predecessors[:1], self.successors[:], self.fingers[:]]
        if table != self.reported:
            self.reported = table
            self.report(
                Table(
                    predecessor=self.predecessor(), successors=self.successors, fingers=self.fingers
                )
            )

    def predecessor(self) -> int:
        return self.predecessors[0] if self.predecessors else 0

    # Finding a key.

    async def find_successor(
        self, key: int, ticket: int = 0, first: int = 0, avoid: Iterable[int] = ()
    ) -> list[int]:
        """Returns the key's owner and the nodes after it, or none if `first` is dead."""
        query = Find(key=key, ticket=ticket, avoid=avoid)
        path = [first or self.id]
        while path:
            here = path[-1] == self.id
            step = self.on_find(self.id, query) if here else await self.ask(path[-1], query)
            if not step or step.absent:
                query.avoid.append(path.pop())  # The node before it must name another.
            elif step.successors:
                return list(step.successors)
            else:
                path.append(step.next)
        return []

    def on_find(self, sender: int, message: Find) -> Step:
        if not self.member:
            return Step(absent=True)
        key, dead = message.key, message.avoid
        successors = [node for node in self.successors if node not in dead and node != self.id]
        fingers = [node for node in self.fingers if node not in dead]
        successors = [*(successors or fingers[:1]), self.id]
        if self.within(key, self.id, successors[0]):
            return Step(successors=list(dict.fromkeys(successors))[: self.successor_count])
        before_key = (node for node in reversed(fingers) if self.between(node, self.id, key))
        return Step(next=next(before_key, successors[0]))

    async def lookup(self, request: Query) -> Owner:
        owners = await self.find_successor(request.key, request.ticket)
        return Owner(owner=owners[0] if owners else 0)

    # Coming and going.

    def install(self, request: Table) -> None:
        self.member = True
        self.predecessors = [request.predecessor]
        self.successors = list(request.successors)
        self.fingers = list(request.fingers)
        self.report_table()

    def maintain(self, request: Empty | None = None) -> None:
        if not self.maintenance:
            self.maintenance = asyncio.create_task(self.run_maintenance())

    async def join(self, request: Contact) -> Joined:
        avoid = [self.id]  # The ring may still remember this node's last life.
        while not self.member:
            owners = await self.find_successor(self.id, 0, request.contact or self.peers[0], avoid)
            if not owners:
                return Joined(ok=False)
            if await self.adopt_successor(owners[0]):
                self.member = True
            avoid.append(owners[0])
        self.maintain()
        finger = await self.fix_fingers(0)
        while finger:
            finger = await self.fix_fingers(finger)
        return Joined(ok=True)

    async def leave(self, request: Empty) -> None:
        self.member = False
        if self.maintenance:
            self.maintenance.cancel()
            self.maintenance = None
        for node in [*self.successors, *self.predecessors]:
            if await self.ask(node, Keep(items=self.items.values())):
                break
        for node in [self.successors[0], *self.predecessors[:1]]:
            self.send(node, Farewell(successors=self.successors))
        self.report(Held(dropped=self.items))
        self.report(Table())
        self.reset()

    def on_farewell(self, sender: int, message: Farewell) -> None:
        if self.member and sender == self.successors[0]:
            self.successors = self.until_self(message.successors, self.successor_count)
        elif self.member and sender == self.predecessor():
            self.predecessors = []
        if self.member:
            self.report_table()

    # Keeping the ring whole.

    async def run_maintenance(self) -> None:
        finger = 0
        repaired_with = self.successors + self.predecessors
        await asyncio.sleep(self.random.uniform(0, self.params["period"]))
        for rounds in count(1):
            await self.stabilize()
            finger = await self.fix_fingers(finger)
            neighbours = self.successors + self.predecessors
            if neighbours != repaired_with or rounds % ROUNDS_PER_REPAIR == 0:
                repaired_with = neighbours
                await self.place_items()
            await asyncio.sleep(self.params["period"])

    async def adopt_successor(self, node: int) -> Neighbours | None:
        """Takes a node for the successor if it answers, and its successor list with it."""
        reply: Neighbours | None = await self.ask(node, Probe())
        if reply:
            self.successors = self.until_self([node, *reply.successors], self.successor_count)
            self.report_table()
        return reply

    async def stabilize(self) -> None:
        while True:
            first = self.successors[0]
            if reply := await self.adopt_successor(first):
                break
            self.fingers = [self.id if node == first else node for node in self.fingers]
            rest = [node for node in self.successors if node != first]
            self.successors = rest or self.until_self(self.fingers[-1:], 1)
        while reply and reply.predecessor:
            if not self.between(reply.predecessor, self.id, self.successors[0]):
                break
            reply = await self.adopt_successor(reply.predecessor)
        self.send(self.successors[0], Notify(predecessors=self.predecessors))

    def on_probe(self, sender: int, message: Probe) -> Neighbours:
        if not self.member:
            return Neighbours(absent=True)
        return Neighbours(predecessor=self.predecessor(), successors=self.successors)

    def on_notify(self, sender: int, message: Notify) -> None:
        if not self.member:
            return
        old = self.predecessor()
        offered = [sender, *message.predecessors]
        if old in (0, sender) or self.between(sender, old, self.id):
            self.predecessors = self.until_self(offered, self.copies)
            self.report_table()
        else:
            asyncio.create_task(self.rectify(old, offered))

    async def rectify(self, old: int, offered: list[int]) -> None:
        """Replaces the predecessor with one that is further off, but only if it is dead."""
        if not await self.ask(old, Probe()) and self.member and self.predecessor() == old:
            self.predecessors = self.until_self(offered, self.copies)
            self.report_table()

    async def fix_fingers(self, index: int) -> int:
        """Sets one finger, and those after it that are the same node. Returns the next to set."""
        if not self.fingers:
            return 0
        start = (self.id + 2**index) % self.size
        node = self.successors[0]
        if not self.within(start, self.id, node):
            # Most often the finger is still right, and two messages show that.
            node = self.fingers[index]
            reply = await self.ask(node, Probe())
            if not (reply and reply.predecessor and self.within(start, reply.predecessor, node)):
                owners = await self.find_successor(start)
                node = owners[0] if owners else self.id
        while index < len(self.fingers) and self.within(self.id + 2**index, start - 1, node):
            self.fingers[index] = node
            index += 1
        self.report_table()
        return index % len(self.fingers)

    # Items.

    async def put(self, request: Entry) -> Owner:
        item = Item(key=request.key, value=request.value, version=request.version)
        keep = Keep(items=[item], ticket=request.ticket)
        while owners := await self.find_successor(request.key, request.ticket):
            if all(await asyncio.gather(*(self.ask(n, keep) for n in owners[: self.copies]))):
                return Owner(owner=owners[0])
            await asyncio.sleep(self.params["period"])
        return Owner()

    async def get(self, request: Query) -> Value:
        for node in await self.find_successor(request.key, request.ticket):
            reply = await self.ask(node, Fetch(key=request.key, ticket=request.ticket))
            if reply and reply.HasField("item"):
                return Value(found=True, value=reply.item.value, version=reply.item.version)
        return Value()

    def on_fetch(self, sender: int, message: Fetch) -> Fetched:
        return Fetched(absent=not self.member, item=self.items.get(message.key))

    def on_keep(self, sender: int, message: Keep) -> Kept:
        if not self.member:
            return Kept(absent=True)
        news = []
        for item in message.items:
            old = self.items.get(item.key)
            if not old or item.version >= old.version:
                self.items[item.key] = item
                if item != old:
                    news.append(item)
        if news:
            self.report(Held(items=news))
        return Kept()

    async def place_items(self) -> None:
        """Brings each item to the nodes that should hold it.

        An owner sends an item to the nodes after it. Any other sends it toward the owner, and
        drops it if `copies` nodes that are closer to the key say that they have it.
        """
        known = {*self.predecessors, self.id, *self.successors}
        parcels: defaultdict[int, list[Item]] = defaultdict(list)
        surplus = []
        for key, item in self.items.items():
            ranked = sorted(known, key=lambda node: (node - key) % self.size)
            rank = ranked.index(self.id)
            others = ranked[: min(rank, self.copies)] if rank else ranked[1 : self.copies]
            for node in others:
                parcels[node].append(item)
            if rank >= self.copies:
                surplus.append((item, others))
        replies = await asyncio.gather(*(self.ask(n, Keep(items=parcels[n])) for n in parcels))
        kept = {node for node, reply in zip(parcels, replies, strict=True) if reply}
        # One that has arrived again meanwhile may have been handed back by a node that left.
        gone = [
            item.key
            for item, others in surplus
            if kept.issuperset(others) and self.items[item.key] is item
        ]
        for key in gone:
            del self.items[key]
        if gone:
            self.report(Held(dropped=gone))
