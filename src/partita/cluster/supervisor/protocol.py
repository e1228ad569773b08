"""Defines what a supervisor and the hub share: paths, and JSON packets with file descriptors."""

import json
import socket
from collections.abc import Sequence
from typing import Any

Packet = dict[str, Any]

HUB_FOLDER = "/.partita/hub"
"""A volume that only this seat's supervisor and the hub can enter."""
SOCKET_NAME = "supervisor"
RUNS = "/.partita/runs"
"""The only writable file system of the container. Each slot has a folder there."""
LOOPBACK = "127.0.0.1"

_MAX_PACKET_BYTES = 1 << 16
_MAX_DESCRIPTORS = 253  # Linux passes no more at once.


def data_dir(slot: int) -> str:
    return f"{RUNS}/{slot}/data"


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def send(connection: socket.socket, packet: Packet, descriptors: Sequence[int] = ()) -> None:
    socket.send_fds(connection, [json.dumps(packet).encode()], descriptors)


def receive(connection: socket.socket) -> tuple[Packet, list[int]]:
    """Returns the next packet and its descriptors. Raises OSError if there can be no more."""
    data, descriptors, _, _ = socket.recv_fds(connection, _MAX_PACKET_BYTES, _MAX_DESCRIPTORS)
    try:
        packet = json.loads(data)
    except (ValueError, RecursionError):
        packet = None
    if not isinstance(packet, dict):
        for descriptor in descriptors:
            socket.close(descriptor)
        raise ConnectionError("the connection has ended")
    return packet, descriptors
