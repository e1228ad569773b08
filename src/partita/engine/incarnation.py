"""Records the outputs of one boot of one node, and passes them on to the fabric."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from partita.engine.event_queue import EventQueue
from partita.engine.links import DirectedLink
from partita.engine.storm import StormDetector
from partita.engine.triggers import Triggers
from partita.model.faults import Fault, NodeState, Step
from partita.model.trace import (
    Abort,
    Blame,
    Deliver,
    DropReason,
    Event,
    Invoke,
    Log,
    Report,
    Return,
    Send,
    Serve,
    Waiting,
    Write,
)

Answer = Callable[[bytes | None], None]
"""Gets a client call's response, or None if the node was down."""


class FabricPort(Protocol):
    """The part of `Fabric` that an incarnation uses."""

    queue: EventQueue
    record: Callable[[Event], None]
    triggers: Triggers
    storm: StormDetector
    disks: dict[int, dict[str, bytes]]
    certain: bool

    def transmit(
        self,
        sender: Incarnation,
        to: int,
        type: str,
        data: bytes,
        call: int,
        where: str,
        lan: str,
        /,
    ) -> None: ...

    def transmit_shared(
        self, sender: Incarnation, lan: str, type: str, data: bytes, where: str, /
    ) -> None: ...

    def drop(self, to: int, message: int, reason: DropReason) -> None: ...

    def fire(self, fault: Fault) -> None: ...

    def announce(self, event: Event) -> None: ...

    def blame(self, node: int, blame: Blame) -> None: ...

    def blame_storm(self, incarnation: Incarnation, type: str) -> None: ...


class Incarnation:
    """One boot of one node, from its start to its crash.

    A fault takes hold here, between two outputs, however long the process takes to notice. A
    crashed incarnation's outputs vanish, and a paused one's wait for the resume.
    """

    def __init__(self, fabric: FabricPort, node: int, number: int) -> None:
        self.node, self.number = node, number
        self.state: NodeState = "starting"
        self.blocked = True
        """Whether it is in any state but running, so that its outputs wait or vanish."""
        self.loaded = self.over = False
        self.doubted: Blame | None = None
        """A possible failure, which counts if the node crashes or ends paused while it stands."""
        self.links: dict[int, DirectedLink] = {}
        self.calls: dict[int, tuple[Invoke, Answer]] = {}
        self._fabric, self._queue, self._record = fabric, fabric.queue, fabric.record
        self._triggers = fabric.triggers if fabric.triggers.watches(node) else None
        self._backlog: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()

    def become(self, state: NodeState) -> None:
        """Changes the state. A crash aborts the open calls, and a resume releases the outputs."""
        self.state = state
        self.blocked = state != "running"
        if state == "crashed":
            calls, self.calls = self.calls, {}
            for call, (_, answer) in calls.items():
                self._record(Abort(self._queue.now, self.node, call))
                answer(None)
        while self._backlog and self.state in ("running", "crashed"):
            output, arguments = self._backlog.popleft()
            output(*arguments)

    def silence(self) -> None:
        """Stops recording what this node does, since the run is over."""
        self.state = "crashed"
        self.blocked = self.over = True

    def _later(self, output: Callable[..., None], *arguments: Any) -> None:
        if self.state != "crashed":
            self._backlog.append((output, arguments))

    def step(self, step: Step, name: str, peer: int = 0) -> None:
        """Fires the faults that wait for this step."""
        if self._triggers:
            for fault in self._triggers.due(self.node, step, name, peer, self._queue.now):
                self._fabric.fire(fault)

    def delivered(self, send: Send) -> None:
        if not self.blocked:
            self._record(Deliver(self._queue.now, self.node, send.message))
            if self._triggers:
                self.step("receives", send.type, send.node)
        elif self.state != "crashed":
            self._later(self.delivered, send)
        elif not self.over:
            self._fabric.drop(self.node, send.message, "crashed")

    def serving(self, call: int) -> None:
        if self.blocked:
            return self._later(self.serving, call)
        return self._record(Serve(self._queue.now, self.node, call, self._fabric.certain))

    def waiting(self, waits: dict[int, str]) -> None:
        """Records the line at which each open client call waits."""
        for call, where in sorted(waits.items()):
            if call in self.calls:
                self._record(Waiting(self._queue.now, self.node, call, where))

    # The node's outputs.

    def output(self, action: Callable[..., None], *arguments: Any) -> None:
        """Runs an action of the node's: now, once the node runs, or never if it has crashed."""
        if self.blocked:
            self._later(self.output, action, *arguments)
        else:
            action(*arguments)

    def send(self, to: int, type: str, data: bytes, call: int, where: str) -> None:
        if self.blocked:
            self._later(self.send, to, type, data, call, where)
            return
        self._fabric.transmit(self, to, type, data, call, where, "")
        if self._triggers:
            self.step("sends", type, to)

    def send_shared(self, lan: str, type: str, data: bytes, where: str) -> None:
        if self.blocked:
            self._later(self.send_shared, lan, type, data, where)
            return
        self._fabric.transmit_shared(self, lan, type, data, where)
        self.step("sends", type)

    def report(self, type: str, data: bytes) -> None:
        if self.blocked:
            self._later(self.report, type, data)
            return
        self._fabric.announce(Report(self._queue.now, self.node, type, data))
        if self._fabric.storm.add_output(self._queue.now, len(data)):
            self._fabric.blame_storm(self, type)
        self.step("reports", type)

    def returned(self, call: int, data: bytes) -> None:
        if self.blocked:
            self._later(self.returned, call, data)
        elif call in self.calls:
            invoke, answer = self.calls.pop(call)
            self._record(Return(self._queue.now, self.node, call, invoke.rpc, data))
            self._fabric.storm.reset(self._queue.now)
            answer(data)
            if self._triggers:
                self.step("returns", invoke.rpc)

    def aborted(self, call: int, status: str) -> None:
        """Ends a client call with an error, which leaves its outcome unknown."""
        if self.blocked:
            self._later(self.aborted, call, status)
        elif call in self.calls:
            _, answer = self.calls.pop(call)
            self._record(Abort(self._queue.now, self.node, call, status))
            answer(None)

    def write(self, changes: dict[str, bytes]) -> None:
        if self.blocked:
            self._later(self.write, changes)
            return
        disk = self._fabric.disks[self.node]
        for key, value in changes.items():
            if value:
                disk[key] = value
            else:
                disk.pop(key, None)
        self._record(Write(self._queue.now, self.node, keys := tuple(sorted(changes))))
        if self._fabric.storm.add_output(self._queue.now, 0):
            self._fabric.blame_storm(self, "disk write")
        for key in keys:
            self.step("writes", key)

    def log(self, text: str) -> None:
        if self.blocked:
            return self._later(self.log, text)
        return self._record(Log(self._queue.now, self.node, text))

    def doubt(self, blame: Blame | None) -> None:
        if self.blocked:
            self._later(self.doubt, blame)
        else:
            self.doubted = blame

    def fail(self, blame: Blame) -> None:
        if self.state == "starting":
            for output, arguments in self._backlog:
                if output == self.log:  # What it printed as it loaded.
                    self._record(Log(self._queue.now, self.node, *arguments))
            self._backlog.clear()
        if self.state == "paused":
            self._later(self.fail, blame)
        elif self.state != "crashed":
            self._fabric.blame(self.node, blame)
