"""The hub's end of one node's stream."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from partita.engine.incarnation import Incarnation
from partita.model.trace import Invoke, Send
from partita.node.channel import MAX_BATCH_BYTES
from partita.v1.hub.hub_pb2 import Probed, ToNode, ToNodeBatch


class NodeConnection:
    """One process. Frames wait here until it attaches; a crash replaces the whole seat."""

    def __init__(self, seat: int) -> None:
        self.seat = seat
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
        self._lockstep: Callable[[bytes], None] | None = None
        self._for_lockstep: list[bytes] = []

    def put(self, frame: ToNode | None) -> None:
        """None hangs up."""
        self._outbox.append(frame)
        self._filled.set()

    def put_in_lockstep(self, frame: ToNode, port: int) -> None:
        """The first frame makes the node open its lane."""
        if self._lockstep:
            return self._lockstep(frame.SerializeToString())
        if not self._for_lockstep:
            self.put(ToNode(lane=port))
        return self._for_lockstep.append(frame.SerializeToString())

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
    def __missing__(self, seat: int) -> NodeConnection:
        return self.setdefault(seat, NodeConnection(seat))

    def clear_out(self, seat: int) -> NodeConnection:
        """The process that was there is no longer heard."""
        del self[seat]
        return self[seat]
