"""Attiya, Bar-Noy and Dolev's register, for many writers: one for each key."""

import asyncio
from dataclasses import dataclass, field
from itertools import count

from partita import Node
from partita.v1.store.abd_pb2 import Ack, Copy, Query, Reply, Tag, Update
from partita.v1.store.store_pb2 import Request, Result


@dataclass
class Round:
    copies: dict[int, Copy] = field(default_factory=dict)
    """Each node's answer. An Ack counts as an empty copy."""
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Abd(Node):
    def start(self) -> None:
        self.copies: dict[str, Copy] = {}
        self.rounds: dict[int, Round] = {}
        self.numbers = count(1)
        self.quorum = len(self.nodes) // 2 + 1

    def tag_order(self, copy: Copy) -> tuple[int, ...]:
        return copy.tag.counter, copy.tag.writer

    # As a replica.

    def local_copy(self, key: str) -> Copy:
        return self.copies.get(key, Copy())

    def keep_if_newer(self, key: str, copy: Copy) -> None:
        self.copies[key] = max(self.local_copy(key), copy, key=self.tag_order)

    def on_query(self, sender: int, message: Query) -> None:
        self.send(sender, Reply(round=message.round, copy=self.local_copy(message.key)))

    def on_update(self, sender: int, message: Update) -> None:
        self.keep_if_newer(message.key, message.copy)
        self.send(sender, Ack(round=message.round))

    # For a client.

    async def get(self, request: Request) -> Result:
        newest = await self.query(request.key)
        # Its write may have reached only a few nodes, which a later read can miss.
        await self.update(request.key, newest)
        return Result(value=newest.value)

    async def put(self, request: Request) -> Result:
        tag = self.tag_after(request.key, await self.query(request.key))
        await self.update(request.key, Copy(tag=tag, value=request.value))
        return Result()

    def tag_after(self, key: str, newest: Copy) -> Tag:
        # Another Put at this node may have taken a counter since the query's answers came.
        counter = max(newest.tag.counter, self.local_copy(key).tag.counter)
        return Tag(counter=counter + 1, writer=self.id)

    async def query(self, key: str) -> Copy:
        copies = await self.ask_majority(Query(key=key), self.local_copy(key))
        return max(copies, key=self.tag_order)

    async def update(self, key: str, copy: Copy) -> None:
        self.keep_if_newer(key, copy)
        await self.ask_majority(Update(key=key, copy=copy), Copy())

    async def ask_majority(self, message: Query | Update, own: Copy) -> list[Copy]:
        """Returns the answers of a majority, of which `own` is this node's."""
        message.round = next(self.numbers)
        self.rounds[message.round] = asked = Round()
        self.broadcast(message)
        self.count_answer(message.round, self.id, own)
        await asked.done.wait()
        return list(asked.copies.values())

    def on_reply(self, sender: int, message: Reply) -> None:
        self.count_answer(message.round, sender, message.copy)

    def on_ack(self, sender: int, message: Ack) -> None:
        self.count_answer(message.round, sender, Copy())

    def count_answer(self, number: int, sender: int, copy: Copy) -> None:
        if asked := self.rounds.get(number):
            asked.copies[sender] = copy
            if len(asked.copies) >= self.quorum:
                del self.rounds[number]
                asked.done.set()
