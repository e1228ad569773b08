"""Le Lann's token ring: the token is the right to enter, and an election replaces a lost one."""

import asyncio
from contextlib import suppress

from partita import Node
from partita.v1.mutex.mutex_pb2 import AcquireRequest, ReleaseRequest
from partita.v1.mutex.token_ring_pb2 import Ack, Election, Token


async def happens(event: asyncio.Event, within_s: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            await event.wait()
    return event.is_set()


class TokenRing(Node):
    def __init__(self) -> None:
        place = self.nodes.index(self.id) + 1
        self.ring = [*self.nodes[place:], *self.nodes[:place]]  # The successor comes first.
        self.timeout_s: float = self.params["timeout"]
        self.lap_s: float = len(self.nodes) * (self.params["hold"] + 2 * self.timeout_s)
        self.patience_s: float = self.params["patience"] * self.lap_s
        # All that goes round the ring leaves through one queue, so nothing overtakes.
        self.queue = asyncio.Queue[Token | Election]()
        self.wanted = asyncio.Event()
        self.granted = asyncio.Event()
        self.released = asyncio.Event()
        self.acked = asyncio.Event()
        self.elections = 0
        self.starters: set[int] | None = None  # None unless this node's election is under way.
        self.timer: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        if self.id == self.nodes[0]:
            self.take_token()
        else:
            self.set_election_timer(self.patience_s)
        while True:
            message = await self.queue.get()
            if isinstance(message, Token):
                await self.serve_client()
                self.set_election_timer(self.patience_s)
            await self.pass_on(message)

    async def acquire(self, request: AcquireRequest) -> None:
        self.granted.clear()
        self.wanted.set()
        await self.granted.wait()

    def release(self, request: ReleaseRequest) -> None:
        self.released.set()

    def on_token(self, sender: int, message: Token) -> None:
        self.send(sender, Ack())
        self.take_token()

    def on_election(self, sender: int, message: Election) -> None:
        self.send(sender, Ack())
        if message.starter != self.id:
            if self.starters is not None:
                self.starters.add(message.starter)
            self.queue.put_nowait(message)
        elif self.starters is not None and message.number == self.elections:
            if self.id == min(self.starters):
                self.logger.info("makes a new token")
                self.take_token()
            else:
                self.starters = None
                self.set_election_timer(self.patience_s)

    def on_ack(self, sender: int, message: Ack) -> None:
        if sender == self.ring[0]:
            self.acked.set()

    def take_token(self) -> None:
        self.starters = None
        if self.timer:
            self.timer.cancel()
        self.queue.put_nowait(Token())

    async def serve_client(self) -> None:
        if await happens(self.wanted, self.timeout_s / 2):  # The pause slows an idle ring down.
            self.wanted.clear()
            self.released.clear()
            self.granted.set()
            await self.released.wait()

    async def pass_on(self, message: Token | Election) -> None:
        """Sends to the first successor that acknowledges it.

        It drops the Election of a dead starter, which nobody else would take off the ring.
        """
        while isinstance(message, Token) or message.starter in self.ring:
            self.acked.clear()
            self.send(self.ring[0], message)
            if await happens(self.acked, self.timeout_s) or self.ring[0] == self.id:
                return
            dead = self.ring.pop(0)
            self.logger.info("skips node %d", dead)

    def start_election(self) -> None:
        self.elections += 1
        self.starters = {self.id}
        self.queue.put_nowait(Election(starter=self.id, number=self.elections))
        self.set_election_timer(self.lap_s)  # An Election can be lost in a crash too.

    def set_election_timer(self, seconds: float) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, self.start_election)
