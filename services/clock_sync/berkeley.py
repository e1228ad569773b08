"""Gusella and Zatti's Berkeley algorithm: a master moves every clock to their average."""

import asyncio
from contextlib import suppress
from statistics import fmean, median_low

from partita import Node
from partita.v1.clock_sync.berkeley_pb2 import Adjust, Answer, Poll, Utc
from partita.v1.clock_sync.clock_sync_pb2 import ReadRequest, ReadResult, SyncRequest, SyncResult


class Berkeley(Node):
    def __init__(self) -> None:
        self.correction = 0.0

    def time(self) -> float:
        return self.now() + self.correction

    def read(self, request: ReadRequest) -> ReadResult:
        return ReadResult(seconds=self.time())

    # The master.

    async def sync(self, request: SyncRequest) -> SyncResult:
        if self.params["mode"] == "utc":
            self.broadcast(Utc(seconds=self.time()))
            return SyncResult()

        ahead = {self.id: 0.0}  # How far each clock is ahead of the master's.
        round_trips = {}

        async def poll(member: int) -> None:
            with suppress(TimeoutError):  # A silent member is left out.
                sent = self.time()
                answer = await self.call(member, Poll(), timeout=self.params["timeout"])
                received = self.time()
                round_trips[member] = received - sent
                ahead[member] = answer.seconds + round_trips[member] / 2 - received

        await asyncio.gather(*map(poll, self.peers))
        median = median_low(ahead.values())
        average = fmean(x for x in ahead.values() if abs(x - median) <= self.params["tolerance"])
        for member in round_trips:  # Outliers do not count, but they are corrected.
            self.send(member, Adjust(seconds=average - ahead[member]))
        self.correction += average
        return SyncResult(round_trips=round_trips)

    # A member.

    def on_poll(self, sender: int, message: Poll) -> Answer:
        return Answer(seconds=self.time())

    def on_adjust(self, sender: int, message: Adjust) -> None:
        self.correction += message.seconds

    def on_utc(self, sender: int, message: Utc) -> None:
        self.correction = message.seconds - self.now()
