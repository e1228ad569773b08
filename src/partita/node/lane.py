"""The connections of lockstep: protobuf messages over bare TCP, each after its length.

A turn is one round trip that nothing overlaps, and gRPC would take most of its time. The first
message is the caller's credential.
"""

import socket
import struct
import threading

_LENGTH = struct.Struct("!I")
_CHUNK_BYTES = 1 << 16


def framed(data: bytes) -> bytes:
    return _LENGTH.pack(len(data)) + data


def whole_messages(buffer: bytearray) -> list[bytes]:
    """Takes them out of the buffer."""
    messages = []
    while len(buffer) >= _LENGTH.size:
        if (end := _LENGTH.size + _LENGTH.unpack_from(buffer)[0]) > len(buffer):
            break
        messages.append(bytes(buffer[_LENGTH.size : end]))
        del buffer[:end]
    return messages


class Lane:
    def __init__(self, host: str, port: int, credential: str) -> None:
        self.socket = socket.create_connection((host, port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
