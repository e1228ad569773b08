"""Keeps a real node's ordered stream to the hub, on threads that no solution can hold up."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic, sleep

import grpc

from partita.model.codec import to_json
from partita.model.trace import Blame
from partita.node import ambient, channel
from partita.node.framing import FramedSocket, connect
from partita.node.metrics import Metrics
from partita.v1.hub.hub_pb2 import (
    ClientCall,
    DiskWrite,
    Envelope,
    FromNode,
    FromNodeBatch,
    ToNode,
    ToNodeBatch,
)

_DIAL_S = 120
_MAX_BATCH_FRAMES = 500


class Uplink:
    """A node's connection to the hub.

    The process ends when the stream does, so no node outlives its hub.
    """

    def __init__(self, address: str, seat: str, secret: str) -> None:
        """The `address` is a host and port, or a folder of Unix sockets."""
        self._address, self._sandboxed = address, address.startswith("/")
        self._metadata = ((channel.SEAT_KEY, seat), (channel.SECRET_KEY, secret))
        self._outbox: SimpleQueue[FromNode | None] = SimpleQueue()
        self.put = self._outbox.put

    def open(self, receive: Callable[[list[ToNode]], None]) -> None:
        threading.Thread(target=self._read, args=(receive,), daemon=True).start()

    def connect_lockstep(self, port: int) -> FramedSocket:
        credential = " ".join(value for _, value in self._metadata)
        host = self._address.rpartition(":")[0]
        return FramedSocket(
            f"{self._address}/lockstep" if self._sandboxed else (host, port), credential
        )

    def close(self) -> None:
        self.put(None)

    def _read(self, receive: Callable[[list[ToNode]], None]) -> None:
        try:
            attach = grpc.insecure_channel(self._dial(), channel.OPTIONS).stream_stream(
                f"/{channel.SERVICE}/Attach",
                FromNodeBatch.SerializeToString,
                ToNodeBatch.FromString,
            )
            for batch in attach(self._batches(), metadata=self._metadata):
                receive(list(batch.frames))
        finally:
            ambient.hard_exit(0)

    def _dial(self) -> str:
        """Waits until the hub listens, and returns its address for gRPC.

        gRPC itself would look a missing name up only once a second.
        """
        host, _, port = self._address.rpartition(":")
        began_s = monotonic()
        while (waited_s := monotonic() - began_s) < _DIAL_S:
            with suppress(OSError):
                if self._sandboxed:
                    connect(f"{self._address}/lockstep").close()
                    return f"unix:{self._address}/hub"
                with socket.create_connection((host, int(port)), 5) as reached:
                    return f"{reached.getpeername()[0]}:{port}"
            sleep(min(0.05 + waited_s / 10, 1))  # Fifty nodes can keep Docker's resolver busy.
        raise TimeoutError

    def _batches(self) -> Iterator[FromNodeBatch]:
        while frame := self._outbox.get():
            frames, size = [frame], frame.ByteSize()
            while (
                not self._outbox.empty()
                and size < channel.MAX_BATCH_BYTES
                and len(frames) < _MAX_BATCH_FRAMES
                and (frame := self._outbox.get())
            ):
                frames.append(frame)
                size += frame.ByteSize()
            yield FromNodeBatch(frames=frames)
            if frame is None:
                return


class StreamOutlet:
    """Turns one boot's outputs into frames for the hub. Once shut, it drops them."""

    def __init__(self, put: Callable[[FromNode], None], metrics: Metrics, node: int) -> None:
        self.put, self._metrics, self._node = put, metrics, node

    def shut(self) -> None:
        self.put = lambda frame: None

    def send(self, to: int, type: str, data: bytes, call: int, where: str) -> None:
        if to != self._node:
            self._metrics.sent(type)
        self.put(FromNode(send=Envelope(peer=to, type=type, data=data, call=call, where=where)))

    def send_shared(self, lan: str, type: str, data: bytes, where: str) -> None:
        self._metrics.sent(type)
        self.put(FromNode(send=Envelope(lan=lan, type=type, data=data, where=where)))

    def report(self, type: str, data: bytes) -> None:
        self._metrics.reported(type)
        self.put(FromNode(report=Envelope(type=type, data=data)))

    def returned(self, call: int, data: bytes) -> None:
        self._metrics.call_ended(call)
        self.put(FromNode(returned=ClientCall(call=call, data=data)))

    def write(self, changes: dict[str, bytes]) -> None:
        self.put(FromNode(write=DiskWrite(changes=changes)))

    def log(self, text: str) -> None:
        self.put(FromNode(log=text))

    def doubt(self, blame: Blame | None) -> None:
        self.put(FromNode(doubt_json=to_json(blame)))

    def fail(self, blame: Blame) -> None:
        self.put(FromNode(blame_json=to_json(blame)))
