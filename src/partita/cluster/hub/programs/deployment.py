"""Defines how the hub starts a program's nodes, on this machine or in a container each."""

import socket
from collections.abc import Callable, Mapping
from typing import Protocol

from partita.engine.launch import Launch, Place
from partita.model.program import Program

Accept = Callable[[int | None, int, socket.socket], None]
"""Takes a new connection: its caller, or None if that is no node, its target, and the socket."""


class CannotStart(Exception):
    """The command cannot be run. The text says why, and the program is to blame."""


class Process(Protocol):
    """One boot of one node, with all that it has started."""

    stdout: int
    stderr: int
    """The reading ends of two pipes. The caller closes them."""

    async def wait(self) -> int:
        """Returns the exit status, or the negative number of the signal that ended it."""

    def send_signal(self, number: int) -> None:
        """Signals the process and its children. Does nothing once they have ended."""

    async def listening_ports(self) -> list[int]: ...


class Deployment(Protocol):
    """The processes, ports and folders of one run."""

    @property
    def places(self) -> Mapping[int, Place]: ...

    def own_address(self, node: int) -> str:
        """Returns where the user's own client can call the node, or nothing if none can."""

    def complete(self, program: Program) -> Program:
        """Adds what the program leaves to its image: a command, and variables."""

    async def start(self, node: int, launch: Launch) -> Process:
        """Starts a node's process.

        Raises CannotStart. The node's folders keep what its earlier boots wrote.
        """

    async def connect(self, node: int, port: int) -> socket.socket:
        """Connects to a port on which the node itself listens. Raises OSError."""

    async def direct_calls(self) -> list[tuple[int, int]]:
        """Returns the caller and target of each connection that has bypassed the hub."""

    async def close(self) -> None:
        """Kills what still runs, frees the ports and removes the folders."""


class Deployer(Protocol):
    """Makes a deployment for each run."""

    async def open(self, seats: Mapping[int, int], accept: Accept) -> Deployment:
        """Makes a deployment for these nodes, each at its seat. Several may be open at once."""
