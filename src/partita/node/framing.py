"""Sends length-prefixed messages over bare TCP, for lockstep.

A turn is one round trip that nothing overlaps, and gRPC would take most of its time. The first
message is the caller's credential.
"""

import socket
import struct
import threading

Address = tuple[str, int] | str
"""A host and port, or the path of a Unix socket."""
_LENGTH = struct.Struct("!I")
_CHUNK_BYTES = 1 << 16


def connect(address: Address) -> socket.socket:
    if isinstance(address, str):
        reached = socket.socket(socket.AF_UNIX)
        reached.connect(address)
    else:
        reached = socket.create_connection(address)
        reached.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return reached


def framed(data: bytes) -> bytes:
    return _LENGTH.pack(len(data)) + data


def whole_messages(buffer: bytearray) -> list[bytes]:
    """Removes the complete messages from the buffer, and returns them."""
    messages = []
    while len(buffer) >= _LENGTH.size:
        if (end := _LENGTH.size + _LENGTH.unpack_from(buffer)[0]) > len(buffer):
            break
        messages.append(bytes(buffer[_LENGTH.size : end]))
        del buffer[:end]
    return messages


class FramedSocket:
    """A blocking connection that sends and receives whole messages."""

    def __init__(self, address: Address, credential: str) -> None:
        self.socket = connect(address)
        self._buffer, self._sending = bytearray(), threading.Lock()
        self.send(credential.encode())

    def send(self, data: bytes) -> None:
        with self._sending:
            self.socket.sendall(framed(data))

    def receive(self) -> list[bytes]:
        """Waits for some bytes, and returns the messages that they complete."""
        if not (chunk := self.socket.recv(_CHUNK_BYTES)):
            raise ConnectionResetError
        self._buffer += chunk
        return whole_messages(self._buffer)
