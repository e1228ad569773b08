"""Tracks the open peer calls of one run, and maps the fabric's messages to their parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

from partita.engine.calls.parts import Part, Stream
from partita.engine.fabric import Fabric
from partita.engine.incarnation import Incarnation
from partita.model.choices import Choices
from partita.model.trace import Drop, DropReason, Send

_KEPT_FOR_DUPLICATES = 1_000


class Nodes(Protocol):
    """What a call needs of the nodes' processes."""

    def now(self) -> float:
        """Reads a clock that also runs while the nodes start."""

    def open_stream(self, target: Incarnation, caller: int) -> Stream: ...

    def catch_up(self, incarnation: Incarnation) -> None:
        """Sets the fabric's time, and records what the node has printed so far."""

    def output(
        self, incarnation: Incarnation, action: Callable[..., None], /, *arguments: Any
    ) -> None:
        """Catches up with a node, and then does as `Incarnation.output`."""

    def note_handling(self, seconds: float) -> None:
        """Hears how long a node has taken over a call."""


class Call(Protocol):
    """What the network needs of a `PeerCall`."""

    caller: Incarnation
    target: Incarnation

    def arrive(self, transit: Transit) -> None: ...

    def repeat(self, request: Part, send: Send) -> None: ...

    def fail(self, details: str) -> None: ...

    def lose(self) -> None: ...


@dataclass(slots=True, eq=False)
class Transit:
    """A part of a call on its way."""

    call: Call
    part: Part | None
    """None cancels the call."""
    is_reply: bool
    sender: Incarnation
    receiver: Incarnation
    number: int = 0
    """The number of its message, or 0 if the trace does not show it."""
    send: Send | None = None
    arrived: bool = False


class Network:
    def __init__(self, fabric: Fabric, choices: Choices, nodes: Nodes) -> None:
        self.fabric, self.choices, self.nodes = fabric, choices, nodes
        self.call_numbers = count(1)
        self.calls: dict[Call, None] = {}
        self.expired = 0
        """See `End.expired`."""
        self.abandoned = 0
        """See `End.abandoned`."""
        self.on_ended: Callable[[int, str, str], None] | None = None
        """Hears the caller, rpc and status code of each call that ends."""
        self._on_the_way: dict[int, Transit] = {}
        self._repeatable: dict[int, Transit] = {}
        fabric.on_drop = self._dropped

    def expect(self, transit: Transit) -> None:
        """Ties the fabric's next message to that part."""
        fabric, part = self.fabric, transit.part
        transit.number = fabric.messages + 1
        self._on_the_way[transit.number] = transit
        if not (fabric.links.faults or fabric.setup.network.duplicate):
            return
        faults = (active.fault.kind for active in fabric.links.faults)
        whole_request = part and part.headers is not None and part.end and not transit.is_reply
        if whole_request and (fabric.setup.network.duplicate or "duplicate" in faults):
            self._repeatable[transit.number] = transit
            if len(self._repeatable) > _KEPT_FOR_DUPLICATES:
                del self._repeatable[next(iter(self._repeatable))]

    def deliver(self, send: Send) -> None:
        """Takes a message that has crossed its link."""
        if transit := self._on_the_way.pop(send.message, None):
            transit.send = send
            transit.call.arrive(transit)
        elif (transit := self._repeatable.pop(send.message, None)) and transit.part:
            transit.call.repeat(transit.part, send)

    def _dropped(self, drop: Drop) -> None:
        """Takes a message that the fabric has dropped."""
        if transit := self._on_the_way.pop(drop.message, None):
            transit.number = 0
            if drop.reason == "crashed":
                transit.call.fail(f"node {drop.node} is down")
            else:
                transit.call.lose()

    def drop(self, transit: Transit, reason: DropReason) -> None:
        """Gives up a part that has not been handed over."""
        if number := transit.number:
            transit.number = 0
            self._on_the_way.pop(number, None)
            self._repeatable.pop(number, None)
            self.fabric.drop(transit.receiver.node, number, reason)

    def ended(self, call: Call, rpc: str, code: str) -> None:
        """Forgets a call that is over for its caller."""
        if call in self.calls:
            del self.calls[call]
            given_up = code in ("DEADLINE_EXCEEDED", "CANCELLED")
            if given_up and "crashed" not in (call.caller.state, call.target.state):
                self.abandoned += 1
            if self.on_ended:
                self.on_ended(call.caller.node, rpc, code)

    def crashed(self, incarnation: Incarnation) -> None:
        for call in [call for call in self.calls if call.target is incarnation]:
            call.fail(f"node {incarnation.node} is down")
