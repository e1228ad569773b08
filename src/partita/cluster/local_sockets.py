"""Finds out which of some processes holds one end of a TCP connection on this machine."""

import ctypes
import os
import socket
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# From Linux's sock_diag(7). psutil reads every socket of the machine, which takes too long for a
# program that opens a channel for each call.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_INODE_AT = _HEADER.size + 68

Address = tuple[str, int]


def holder(pids: Collection[int], local: Address, remote: Address, user: int | None) -> int | None:
    """Returns the process whose socket at `local` is connected to `remote`."""
    with _as_user(user):
        if inode := _inode(local, remote):
            return next((pid for pid in pids if _holds(pid, f"socket:[{inode}]")), None)
    wanted = _ports(local, remote)
    return next((pid for pid in pids if wanted in connections(pid, user)), None)


def connections(pid: int, user: int | None) -> list[tuple[int, int]]:
    """Returns each of a process's TCP sockets as its port and its peer's, or 0 if it listens."""
    with _as_user(user), suppress(psutil.Error):
        return [
            (each.laddr.port, each.raddr.port if each.raddr else 0)
            for each in psutil.Process(pid).net_connections("tcp")
            if each.laddr and (each.raddr or each.status == psutil.CONN_LISTEN)
        ]
    return []


def _ports(*addresses: Address) -> tuple[int, ...]:
    return tuple(port for _, port in addresses)


def _inode(local: Address, remote: Address) -> int:
    """Returns 0 where the system does not say."""
    if sys.platform != "linux":
        return 0
    hosts = b"".join(socket.inet_aton(host).ljust(16, b"\0") for host, _ in (local, remote))
    request = b"".join(
        [
            struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, _ANY),
            struct.pack("!HH", *_ports(local, remote)) + hosts,
            struct.pack("=III", 0, _ANY, _ANY),
        ]
    )
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0)
    with (
        suppress(OSError),
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel,
    ):
        kernel.send(header + request)
        answer = kernel.recv(4096)
        if _HEADER.unpack_from(answer)[1] == _SOCK_DIAG_BY_FAMILY:
            return int(struct.unpack_from("=I", answer, _INODE_AT)[0])
    return 0


def _holds(pid: int, name: str) -> bool:
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if str(descriptor.readlink()) == name:
                    return True
    return False


@contextmanager
def _as_user(user: int | None) -> Iterator[None]:
    """Changes this thread's user: in a container, root may not read another's descriptors."""
    if user is None:
        yield
        return
    libc = ctypes.CDLL(None)
    libc.setfsgid(user)
    libc.setfsuid(user)
    try:
        yield
    finally:
        libc.setfsuid(os.geteuid())
        libc.setfsgid(os.getegid())
