"""Joins the fabric to the nodes' streams, for one run at the hub."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from partita.cluster.commands import BeginRun
from partita.cluster.hub.clock import Clock
from partita.cluster.hub.connection import NodeConnection, NodeConnections
from partita.cluster.wire import Action, Order
from partita.engine import frames
from partita.engine.backend import Pattern
from partita.engine.fabric import Fabric
from partita.engine.gate import Gate
from partita.engine.incarnation import Incarnation
from partita.model.choices import Choices
from partita.model.faults import Clock as NodeClock
from partita.model.faults import Fault, NodeState
from partita.model.setup import Boot
from partita.model.trace import Event, Failure, Inject, Invoke, Report, Send, Stall
from partita.v1.hub.hub_pb2 import FromNode, ToNode

_UNSEEN_STALL_S = 0.05
_BACKLOG = 200
_PAUSE_LAG_S = 1.0
_DISTURBING_STALL_S = 0.5


@dataclass(frozen=True)
class RunContext:
    """What a run needs of the hub around it."""

    connections: NodeConnections
    record: Callable[[Event], None]
    order: Callable[[Order], None]
    machine_was_full: Callable[[float], bool]


class Run:
    """One run in real time. Subclasses serve direct mode, programs and existing systems."""

    def __init__(self, plan: BeginRun, hub: RunContext) -> None:
        self.plan, self.standing = plan, plan.setup.standing
        self.clock = Clock(plan.setup.scale)
        self.choices = Choices(plan.setup.schedule)
        self.fabric = Fabric(plan.setup, self.choices, self.clock.queue, self, hub.record)
        self.gate = Gate(self.fabric)
        if plan.setup.held:
            self.gate.hold(Pattern())
        self.reports: dict[Incarnation, dict[str, Report]] = {}
        self.failures: dict[int, Failure] = {}
        self.halted = False
        self.busy = False
        """Whether the machine has had no processor to spare at some time, for `End.busy`."""
        self._hub = hub
        self._worst_lag_s = 0.001
        self._change = asyncio.Event()

    def connection(self, incarnation: Incarnation) -> NodeConnection:
        return self._hub.connections[self.plan.seats[incarnation.node]]

    def in_state(self, state: NodeState) -> list[Incarnation]:
        return [each for each in self.fabric.incarnations.values() if each.state == state]

    async def until_started(self) -> None:
        """Waits until no node is starting, or the run has halted."""
        while self.in_state("starting") and not self.halted:
            self._change.clear()
            await self._change.wait()

    async def prepare(self) -> None:
        """Does what has to be done before any node boots."""

    async def wait_for_faults(self) -> None:
        """Waits until the network's faults are in force, which the fabric's own are at once."""

    def has_messages_in_flight(self) -> bool:
        return any(self.connection(each).handed for each in self.in_state("running"))

    # The hosts, for the fabric.

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        if incarnation.number:
            self._hub.connections.replace(self.connection(incarnation).seat)
            self.failures.pop(incarnation.node, None)
            self._tell_harness("launch", incarnation)
        connection = self.connection(incarnation)
        connection.booting.append(incarnation)
        connection.put(frames.boot(boot))

    def begin(self, incarnation: Incarnation) -> None:
        self.clock.start()
        self.connection(incarnation).put(ToNode(start=self.clock.queue.now))
        self._change.set()

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        connection = self.connection(incarnation)
        connection.handed.append((send, self.clock.queue.now))
        connection.put(frames.deliver(send))
        if len(connection.handed) > _BACKLOG:
            self.fabric.fall_behind()

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        connection = self.connection(incarnation)
        connection.handed.append((invoke, self.clock.queue.now))
        connection.put(frames.invoke(invoke))

    def changed(self, incarnation: Incarnation) -> None:
        connection = self.connection(incarnation)
        connection.give_up_probes()
        connection.paused = incarnation.state == "paused"
        if incarnation.state == "crashed":
            self.reports.pop(incarnation, None)
            connection.booting.clear()
            while connection.handed:
                handed, _ = connection.handed.popleft()
                self._took(incarnation, handed)
            self._tell_harness("kill", incarnation)
        elif incarnation.state == "paused":
            connection.ignore_stalls_until_s = inf
            self._tell_harness("pause", incarnation)
        else:
            connection.ignore_stalls_until_s = self.clock.queue.now + _PAUSE_LAG_S
            self._tell_harness("resume", incarnation)
        self._change.set()

    def set_clock(self, incarnation: Incarnation, clock: NodeClock) -> None:
        self.connection(incarnation).put(frames.set_clock(clock))

    def notice(self, event: Event) -> None:
        if isinstance(event, Inject):
            return
        if isinstance(event, Report):
            self.reports.setdefault(self.fabric.incarnations[event.node], {})[event.type] = event
        elif not self.standing:
            self.halt()
        elif isinstance(event, Failure):
            self.failures.setdefault(event.node, event)
            incarnation = self.fabric.incarnations[event.node]
            if event.blame.kind != "exception" and incarnation.state != "crashed":
                # No harness may be there to kill it, but a node ends with its stream.
                self.connection(incarnation).put(None)
                if self.fabric.begun:
                    self.fabric.fire(Fault("crash", incarnation.node))
                else:
                    self.halt()

    def halt(self) -> None:
        self.halted = True
        self._change.set()
        for incarnation in self.fabric.incarnations.values():
            incarnation.silence()
            self.connection(incarnation).give_up_probes()

    def _tell_harness(self, action: Action, incarnation: Incarnation) -> None:
        self._hub.order(Order(action, self.connection(incarnation).seat))

    # What nodes say.

    def hear(self, connection: NodeConnection, said: Iterable[FromNode]) -> None:
        self.clock.touch()
        for frame in said:
            self._hear(connection, frame)

    def _hear(self, connection: NodeConnection, frame: FromNode) -> None:
        kind = frame.WhichOneof("frame")
        if kind == "hello" and connection.booting:
            connection.incarnation = connection.booting.popleft()
            connection.give_up_probes()
            connection.probes.clear()  # Their answers may have come during a run in lockstep.
            connection.grpc_port = frame.hello.grpc_port
            connection.metrics_port = frame.hello.metrics_port
        elif kind == "probed" and connection.probes:
            if not (answer := connection.probes.popleft()).done():
                answer.set_result(frame.probed)
        elif (incarnation := connection.incarnation) and incarnation.state != "crashed":
            self._hear_incarnation(connection, incarnation, frame)

    def _hear_incarnation(
        self, connection: NodeConnection, incarnation: Incarnation, frame: FromNode
    ) -> None:
        match kind := frame.WhichOneof("frame"):
            case "took" if connection.handed:
                handed, handed_s = connection.handed.popleft()
                self._note_lag(self.clock.queue.now - handed_s)
                self._took(incarnation, handed)
            case "loaded":
                self.fabric.loaded(incarnation)
            case "stalled_s":
                seconds = frame.stalled_s / self.clock.scale
                if self.clock.queue.now - seconds > connection.ignore_stalls_until_s:
                    self.stalled(seconds)
            case _:
                frames.pass_on(incarnation, kind, frame)

    def _took(self, incarnation: Incarnation, handed: Send | Invoke) -> None:
        if isinstance(handed, Send):
            incarnation.delivered(handed)
        else:
            incarnation.serving(handed.call)

    def _note_lag(self, seconds: float) -> None:
        """Records a slow hop as a stall, up to the length from which watchdogs would see it."""
        if self._worst_lag_s < (seconds := min(seconds, _UNSEEN_STALL_S / self.clock.scale)):
            self._worst_lag_s = 1.2 * seconds
            self.stalled(seconds)

    def stalled(self, seconds: float) -> None:
        now_s = self.clock.touch()
        if now_s > seconds and not self.halted:
            self.fabric.record(Stall(now_s, round(seconds, 3)))
            if seconds > _DISTURBING_STALL_S:
                self.fabric.disturb(now_s)

    def lost(self, connection: NodeConnection) -> None:
        """Handles a node's stream that has ended without the hub's doing."""
        self.clock.touch()
        incarnation = connection.booting[-1] if connection.booting else connection.incarnation
        if incarnation and incarnation.state != "crashed":
            if self.standing and self.fabric.begun:
                self.fabric.fire(Fault("crash", incarnation.node))
            else:
                self._hub.order(Order("examine", connection.seat))

    def check_processes(self) -> None:
        """Has the harness check the processes that have yet to connect.

        One that ends before it has connected leaves no stream to end.
        """
        for incarnation in self.in_state("starting"):
            if not self.connection(incarnation).attached:
                self._tell_harness("check", incarnation)
