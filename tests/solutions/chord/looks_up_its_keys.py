"""Chord with separate timers, and no list of predecessors.

It looks its keys up to learn their holders, and looks one finger up in each round.
"""

import asyncio
from itertools import count

from partita import Node
from partita.v1.dht.chord_pb2 import (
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
from partita.v1.dht.dht_pb2 import Held, Item, Joined, Owner, Table, Value


class LookupChord(Node):
    def start(self):
        self.size, self.length = 2 ** self.params["bits"], self.params["successors"]
        self.bits = self.params["bits"] if self.params["lookup"] == "fingers" else 0
        self.member, self.tasks, self.items, self.shown = False, [], {}, None
        self.before, self.after, self.fingers = 0, [self.id], [self.id] * self.bits

    def way(self, start, end):
        return (end - start) % self.size or self.size

    def show(self):
        table = Table(predecessor=self.before, successors=self.after, fingers=self.fingers)
        if table != self.shown:
            self.shown = table
            self.report(table)

    async def ask(self, node, message):
        try:
            reply = await self.call(node, message, timeout=self.params["timeout"])
        except TimeoutError:
            return None
        return None if reply.absent else reply

    def install(self, request):
        self.member, self.before = True, request.predecessor
        self.after, self.fingers = list(request.successors), list(request.fingers)
        self.show()

    def maintain(self, request=None):
        async def repeat(job, periods):
            for turn in count():
                await asyncio.sleep(periods * self.params["period"])
                await job(turn)

        jobs = [(self.stabilise, 1), (self.fix_finger, 1), (self.tidy, 3)]
        self.tasks = [asyncio.create_task(repeat(*job)) for job in jobs]

    def step(self, key, avoid):
        after = [node for node in self.after if node not in avoid and node != self.id] + [self.id]
        if self.ends_here(key, after[0]):
            return Step(successors=after[: self.length])
        fingers = [node for node in self.fingers if node not in avoid and self.precedes(node, key)]
        return Step(next=self.choose([after[0], *fingers]))

    def ends_here(self, key, successor):
        return self.way(self.id, key) <= self.way(self.id, successor)

    def precedes(self, node, key):
        return self.way(self.id, node) < self.way(self.id, key)

    def choose(self, nodes):
        return max(nodes, key=lambda node: self.way(self.id, node))

    def on_find(self, sender, message):
        return self.step(message.key, message.avoid) if self.member else Step(absent=True)

    async def find(self, key, ticket=0, contact=None, avoid=()):
        asked, avoid = [contact or self.id], [*avoid]
        while asked:
            if (
                step := await self.ask(asked[-1], Find(key=key, ticket=ticket, avoid=avoid))
            ) is None:
                avoid.append(asked.pop())
            elif step.successors:
                return list(step.successors)
            else:
                asked.append(step.next)
        return []

    async def lookup(self, request):
        return Owner(owner=[*await self.find(request.key, request.ticket), 0][0])

    async def join(self, request):
        dead = [self.id]
        while owners := await self.find(self.id, 0, request.contact or self.peers[0], dead):
            if await self.adopt(owners[0]):
                self.member = True
                self.maintain()
                return Joined(ok=True)
            dead.append(owners[0])
        return Joined()

    async def leave(self, request):
        self.member = False
        for task in self.tasks:
            task.cancel()
        await self.hand_over()
        self.start()

    async def hand_over(self):
        for node in self.after:
            if await self.ask(node, Keep(items=self.items.values())):
                return

    def on_farewell(self, sender, message):
        pass

    async def adopt(self, node):
        if reply := await self.ask(node, Probe()):
            nodes = [node, *reply.successors, self.id]
            self.after = nodes[: nodes.index(self.id)][: self.length] or [self.id]
            self.show()
        return reply

    async def stabilise(self, turn):
        while not (reply := await self.adopt(self.after[0])):
            self.after = self.without_first()
        if reply.predecessor and self.precedes(reply.predecessor, self.after[0]):
            await self.adopt(reply.predecessor)
        self.send(self.after[0], Notify())

    def without_first(self):
        return self.after[1:] or [self.id]

    def on_probe(self, sender, message):
        return Neighbours(absent=not self.member, predecessor=self.before, successors=self.after)

    async def on_notify(self, sender, message):
        old = self.before
        closer = not old or self.way(old, sender) < self.way(old, self.id)
        if sender != old and (closer or await self.is_dead(old)) and self.member:
            self.before = sender if self.before == old else self.before
            self.show()

    async def is_dead(self, node):
        return not await self.ask(node, Probe())

    async def fix_finger(self, turn):
        if self.bits and (owners := await self.find(self.finger_start(turn % self.bits))):
            self.fingers[turn % self.bits] = owners[0]
            self.show()

    def finger_start(self, index):
        return (self.id + 2**index) % self.size

    async def holders(self, key, ticket=0):
        return (await self.find(key, ticket))[: self.params["copies"]]

    async def spread(self, nodes, item):
        return all(await asyncio.gather(*(self.ask(node, Keep(items=[item])) for node in nodes)))

    async def put(self, request):
        item = Item(key=request.key, value=request.value, version=request.version)
        while not await self.store(holders := await self.holders(item.key, request.ticket), item):
            await asyncio.sleep(self.params["period"])
        return Owner(owner=holders[0] if holders else 0)

    async def store(self, holders, item):
        return await self.spread(holders, item)

    async def get(self, request):
        owners = await self.find(request.key, request.ticket)
        reply = owners and await self.ask(owners[0], Fetch(key=request.key, ticket=request.ticket))
        if not reply or not reply.HasField("item"):
            return Value()
        return Value(found=True, value=reply.item.value, version=reply.item.version)

    def on_fetch(self, sender, message):
        return Fetched(absent=not self.member, item=self.items.get(message.key))

    def on_keep(self, sender, message):
        for item in message.items if self.member else ():
            if item.key not in self.items or self.replaces(item, self.items[item.key]):
                if item != self.items.get(item.key):
                    self.report(Held(items=[item]))
                self.items[item.key] = item
        return Kept(absent=not self.member)

    def replaces(self, new, old):
        return new.version >= old.version

    async def tidy(self, turn):
        await asyncio.gather(*map(self.place, list(self.items.values())))

    async def place(self, item):
        holders = await self.holders(item.key)
        closer = [n for n in holders if self.way(item.key - 1, n) < self.way(item.key - 1, self.id)]
        taken = await self.spread([node for node in holders if node != self.id], item)
        if taken and len(closer) == self.params["copies"] and self.items.get(item.key) is item:
            self.drop(item.key)

    def drop(self, key):
        del self.items[key]
        self.report(Held(dropped=[key]))
