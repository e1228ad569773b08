"""Holds the hub's end of one node's stream."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from partita.engine.incarnation import Incarnation
from partita.model.trace import Invoke, Send
from partita.node.channel import MAX_BATCH_BYTES
from partita.v1.hub.hub_pb2 import Probed, ToNode, ToNodeBatch


class NodeConnection:
    """The hub's state for the process at one seat.

    Frames wait here until the process attaches. A crash replaces the whole object.
    """

    def __init__(self, seat: int) -> None:
        self.seat = seat
        self.attached = self.paused = False
        self.emptied = False
        """Whether the last run has left the seat without a process."""
        self.host = ""
        self.grpc_port = self.metrics_port = 0
        self.booting: deque[Incarnation] = deque()
        self.incarnation: Incarnation | None = None
        """The boot whose frames are now arriving."""
        self.handed: deque[tuple[Send | Invoke, float]] = deque()
        """The messages and calls that the node has yet to take up, each with when it was sent."""
        self.probes: deque[asyncio.Future[Probed | None]] = deque()
        self.ignore_stalls_until_s = 0.0
        """A stall that began before this time was a `pause` fault, and not the machine's doing."""
        self._outbox: deque[ToNode | None] = deque()
        self._filled = asyncio.Event()
        self._lockstep: Callable[[bytes], None] | None = None
        self._for_lockstep: list[bytes] = []

    def put(self, frame: ToNode | None) -> None:
        """Queues a frame for the node's stream. None closes the stream."""
        self._outbox.append(frame)
        self._filled.set()

    def put_in_lockstep(self, frame: ToNode, port: int) -> None:
        """Sends a frame on the lockstep socket. The first makes the node open that socket."""
        if self._lockstep:
            self._lockstep(frame.SerializeToString())
            return
        if not self._for_lockstep:
            self.put(ToNode(lockstep_port=port))
        self._for_lockstep.append(frame.SerializeToString())

    def attach_lockstep(self, send: Callable[[bytes], None]) -> None:
        self._lockstep = send
        while self._for_lockstep:
            send(self._for_lockstep.pop(0))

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


class NodeConnections(dict[int, NodeConnection]):
    """The connections by seat. Each is made when it is first looked up."""

    def __missing__(self, seat: int) -> NodeConnection:
        return self.setdefault(seat, NodeConnection(seat))

    def replace(self, seat: int) -> NodeConnection:
        """Gives a seat a new connection, so that its old process is no longer heard."""
        del self[seat]
        return self[seat]
