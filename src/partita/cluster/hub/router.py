"""Routes frames between the nodes and a run in real time, or the harness in lockstep."""

from collections.abc import Iterable
from functools import partial

from partita.cluster.hub.connection import NodeConnection, NodeConnections
from partita.cluster.hub.firewall import Firewall
from partita.cluster.hub.lockstep_relay import LockstepRelay
from partita.cluster.hub.plain.driver import Driver
from partita.cluster.hub.plain.service import PlainNodes
from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.run import Run
from partita.v1.hub.hub_pb2 import FromNode, ToNode


class Router:
    """The parts of a hub that outlast a run: its connections, firewall and plain nodes."""

    def __init__(
        self, plain_seats: list[int], firewall: Firewall | None, *, sandboxed: bool
    ) -> None:
        self.connections, self.firewall = NodeConnections(), firewall
        self.lockstep_port = 0
        self.pressure = Pressure() if plain_seats or firewall else None
        self.listener: Run | LockstepRelay | None = None
        self.plain: PlainNodes | None = None
        if plain_seats:
            new_driver = partial(Driver, self.hear, self.machine_was_full, sandboxed=sandboxed)
            self.plain = PlainNodes(new_driver, self.lost)
            for seat in plain_seats:
                self.plain.dial(self.connections[seat])

    def machine_was_full(self, seconds: float) -> bool:
        return bool(self.pressure and self.pressure.was_full(seconds))

    def hand(self, seat: int, frame: ToNode) -> None:
        """Passes one of the harness's frames to a node, in lockstep."""
        if self.plain:
            self.connections[seat].put(frame)
        else:
            self.connections[seat].put_in_lockstep(frame, self.lockstep_port)

    def hear(
        self, connection: NodeConnection, frames: Iterable[FromNode], *, in_lockstep: bool = False
    ) -> None:
        """Passes a node's frames to the listener, unless they are left over from another run.

        The stream and the lockstep socket overtake each other, and only one of them carries this
        run.
        """
        current = self.plain or in_lockstep == isinstance(self.listener, LockstepRelay)
        if self.listener and current and self.connections[connection.seat] is connection:
            self.listener.hear(connection, frames)

    def lost(self, connection: NodeConnection) -> None:
        if self.listener and self.connections[connection.seat] is connection:
            self.listener.lost(connection)
