"""Mills's Network Time Protocol: true time spreads from a source, one stratum after another."""

import asyncio
from collections import deque
from time import monotonic
from typing import NamedTuple

from partita import Node
from partita.v1.clock_sync.clock_sync_pb2 import ReadRequest, ReadResult, SyncRequest, SyncResult
from partita.v1.clock_sync.ntp_pb2 import Answer, Poll

UNSYNCHRONISED = 16


class Sample(NamedTuple):
    delay: float
    offset: float


class Ntp(Node):
    def __init__(self) -> None:
        self.stratum = 1 if self.role == "source" else UNSYNCHRONISED
        self.samples = {peer: deque[Sample](maxlen=self.params["window"]) for peer in self.peers}
        self.offset = 0.0  # Where the correction is going.
        self.slewed_from = 0.0
        self.slewed_since = monotonic()

    def correction(self, when: float) -> float:
        most: float = self.params["slew"] * (when - self.slewed_since)
        return self.slewed_from + max(-most, min(most, self.offset - self.slewed_from))

    def slew_to(self, offset: float) -> None:
        when = monotonic()
        self.slewed_from = self.correction(when)
        self.slewed_since = when
        self.offset = offset

    def read(self, request: ReadRequest) -> ReadResult:
        return ReadResult(seconds=self.now() + self.correction(monotonic()))

    async def sync(self, request: SyncRequest) -> SyncResult:
        result = SyncResult()
        strata = {}  # Of the peers that answered and are synchronised.

        async def poll(peer: int) -> None:
            patience = self.params["timeout"] + self.params["turnaround"]
            t1 = self.now()
            try:
                answer = await self.call(peer, Poll(), timeout=patience)
            except TimeoutError:
                return
            t2, t3, t4 = answer.t2, answer.t3, self.now()
            sample = Sample(delay=(t4 - t1) - (t3 - t2), offset=((t2 - t1) + (t3 - t4)) / 2)
            result.round_trips[peer] = sample.delay
            if answer.stratum + 1 < UNSYNCHRONISED:
                strata[peer] = answer.stratum
                self.samples[peer].append(sample)

        await asyncio.gather(*map(poll, self.peers))
        self.stratum = UNSYNCHRONISED
        if strata:
            result.server = min(strata, key=lambda peer: (strata[peer], min(self.samples[peer])))
            self.stratum = strata[result.server] + 1
            self.slew_to(min(self.samples[result.server]).offset)
        result.stratum = self.stratum
        return result

    async def on_poll(self, sender: int, message: Poll) -> Answer:
        t2 = self.now() + self.offset
        await asyncio.sleep(self.params["turnaround"])
        return Answer(t2=t2, t3=self.now() + self.offset, stratum=self.stratum)
