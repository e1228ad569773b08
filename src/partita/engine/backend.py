"""The one interface behind which `sim`, `process` and `compose` stand."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from partita.model.choices import Tape
from partita.model.faults import Fault
from partita.model.setup import Setup
from partita.model.trace import Event

Listener = Callable[[Event], None]
"""Hears at least each Report, Failure and Trouble, as it happens."""


@dataclass(frozen=True, slots=True)
class Pulse:
    idle: bool
    """Nothing will happen until a client call or a fault. False may mean unknown."""
    last_fault_s: float
    """From now to the last fault: negative, unless one has yet to undo itself."""
    last_landing_s: float
    """From now to the arrival of the last slow message."""


@dataclass(frozen=True, slots=True)
class Recording:
    events: list[Event]
    tape: Tape


class Backend(Protocol):
    poll_s: float
    """How often `pulse` is worth asking while waiting."""

    async def start(self, setup: Setup, listener: Listener) -> None:
        """Boot every node. Time zero is when this returns."""

    def now(self) -> float: ...

    def call(self, node: int, rpc: str, request: bytes) -> Awaitable[bytes | None]:
        """A client call. None means that the node was down or went down."""

    async def inject(self, fault: Fault) -> None:
        """Returns once the fault holds: after a restart, the node has started."""

    async def calm(self) -> None:
        """End delay, loss, duplication and reordering."""

    async def pulse(self) -> Pulse: ...

    async def stop(self, *, settled: bool, idle: bool) -> Recording: ...
