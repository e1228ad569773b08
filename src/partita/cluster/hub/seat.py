"""The hub's end of one node's stream."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from partita.engine.incarnation import Incarnation
from partita.model.trace import Invoke, Send
from partita.node.channel import MAX_BATCH_BYTES
from partita.v1.hub.hub_pb2 import Probed, ToNode, ToNodeBatch


class Seat:
    """One process. Frames wait here until it attaches; a crash replaces the whole seat."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.attached = self.paused = False
        self.emptied = False
        """A run has left it without a process."""
        self.host = ""
        self.grpc_port = self.metrics_port = 0
        self.booting: deque[Incarnation] = deque()
        self.incarnation: Incarnation | None = None
        """Whose frames are now arriving."""
        self.handed: deque[tuple[Send | Invoke, float]] = deque()
        """Written to the stream at that time, and not yet taken up by the node."""
        self.probes: deque[asyncio.Future[Probed | None]] = deque()
        self.excused_until_s = 0.0
        """Stalls that began before this were a pause of ours."""
        self._outbox: deque[ToNode | None] = deque()
        self._filled = asyncio.Event()
        self._lane: Callable[[bytes], None] | None = None
        self._for_lane: list[bytes] = []

    def put(self, frame: ToNode | None) -> None:
        """None hangs up."""
        self._outbox.append(frame)
        self._filled.set()

    def put_on_lane(self, frame: ToNode, port: int) -> None:
        """The first frame makes the node open its lane."""
        if self._lane:
            return self._lane(frame.SerializeToString())
        if not self._for_lane:
            self.put(ToNode(lane=port))
        return self._for_lane.append(frame.SerializeToString())

    def open_lane(self, send: Callable[[bytes], None]) -> None:
        self._lane = send
        while self._for_lane:
            send(self._for_lane.pop(0))

    def probe(self, *, final: bool) -> asyncio.Future[Probed | None]:
        self.probes.append(answer := asyncio.get_running_loop().create_future())
        self.put(ToNode(probe=final))
        return answer

    def give_up_probes(self) -> None:
        for answer in self.probes:
            if not answer.done():
                answer.set_result(None)

    async def batches(self) -> AsyncIterator[ToNodeBatch]:
        while await self._filled.wait():
            frames, size = [], 0
            while self._outbox and size < MAX_BATCH_BYTES:
                if (frame := self._outbox.popleft()) is None:
                    return
                frames.append(frame)
                size += frame.ByteSize()
            if not self._outbox:
                self._filled.clear()
            yield ToNodeBatch(frames=frames)


class Seats(dict[int, Seat]):
    def __missing__(self, number: int) -> Seat:
        return self.setdefault(number, Seat(number))

    def clear_out(self, number: int) -> Seat:
        """The process that was there is no longer heard."""
        del self[number]
        return self[number]
