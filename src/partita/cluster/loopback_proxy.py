"""Joins a plain node's loopback, which is all the network it has, to the hub's Unix sockets."""

import socket
from contextlib import suppress
from threading import Thread

from partita.node import channel
from partita.node.framing import Address, connect

_CHUNK_BYTES = 1 << 16


def _carry(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            sink.sendall(chunk)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _join(caller: socket.socket, address: Address) -> None:
    with suppress(OSError), caller, connect(address) as callee:
        if caller.family != socket.AF_UNIX:
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = Thread(target=_carry, args=(callee, caller))
        back.start()
        _carry(caller, callee)
        back.join()


def _serve(listener: socket.socket, address: Address) -> None:
    while True:
        Thread(target=_join, args=(listener.accept()[0], address)).start()


if __name__ == "__main__":
    outward = socket.create_server(("127.0.0.1", channel.HUB_PORT))
    inward = socket.create_server(f"{channel.SOCKETS}/node", family=socket.AF_UNIX)
    Thread(target=_serve, args=(outward, f"{channel.SOCKETS}/hub")).start()
    _serve(inward, ("127.0.0.1", channel.NODE_PORT))
