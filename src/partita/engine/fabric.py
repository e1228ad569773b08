"""Models all that lies between the nodes: links, faults, disks and the trace.

It does no I/O and is handed the time. The simulator and the hub both drive it, which is why a
fault means the same on every backend.
"""

from collections.abc import Callable
from dataclasses import replace
from heapq import heappush
from typing import Protocol

from partita.engine.backend import Activity
from partita.engine.event_queue import Entry, EventQueue
from partita.engine.idle_throttle import IdleThrottle
from partita.engine.incarnation import Answer, Incarnation
from partita.engine.links import ActiveFault, DirectedLink, Links
from partita.engine.storm import OVERLOADED, StormDetector
from partita.engine.traitors import Traitors
from partita.engine.triggers import Triggers
from partita.model.choices import Choices
from partita.model.errors import InputError
from partita.model.faults import CALM_DELAY, NODE_MOVES, Clock, Fault
from partita.model.limits import MAX_MESSAGES_PER_RUN, MAX_TIME_SCALE
from partita.model.setup import Boot, Setup
from partita.model.trace import (
    Abort,
    Blame,
    Calm,
    Drop,
    DropReason,
    End,
    Epoch,
    Event,
    Failure,
    Frame,
    Inject,
    Invoke,
    Lift,
    Send,
    Trouble,
)

_EPOCH_S = 1.7e9
_TRUE_CLOCK = Clock()
_BEHIND_S = 1.0
_SLOW_S = 2 * CALM_DELAY[1]


class Hosts(Protocol):
    """Runs the nodes for a fabric: as objects in the simulator, or processes behind the hub."""

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        """Loads the solution, and then calls `Fabric.loaded`."""

    def begin(self, incarnation: Incarnation) -> None: ...

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        """Calls `incarnation.delivered` as the handler starts, or once the node is known dead."""

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None: ...

    def changed(self, incarnation: Incarnation) -> None:
        """Hears that the incarnation has just crashed, paused or resumed."""

    def set_clock(self, incarnation: Incarnation, clock: Clock) -> None: ...

    def notice(self, event: Event) -> None:
        """Hears of a report, fault, failure or trouble, which the run may have to act on."""


class Fabric:
    def __init__(
        self,
        setup: Setup,
        choices: Choices,
        queue: EventQueue,
        hosts: Hosts,
        record: Callable[[Event], None],
    ) -> None:
        self.setup, self.queue, self.hosts, self.record = setup, queue, hosts, record
        self._throttle = None
        if setup.idle_messages and not (setup.standing or setup.held or setup.bounded):
            self._throttle = IdleThrottle(setup, queue, record, lambda entry: self._arrival(entry))
            self.record = self._throttle.record
        self.links = Links(setup.network, setup.fifo, choices)
        self.triggers = Triggers(setup.triggered)
        self.traitors = Traitors(setup, choices)
        self.storm = StormDetector(len(setup.views), setup.scale if setup.solution.plain else 1.0)
        self.disks: dict[int, dict[str, bytes]] = {node: {} for node in setup.views}
        self.incarnations = {node: Incarnation(self, node, 0) for node in setup.views}
        self.certain = not (setup.solution.plain or setup.solution.program)
        """Whether the trace has each node's events in exactly the node's own order."""
        self._awaited = ("paused", "starting") if setup.solution.program else ("paused",)
        """The states in which a node's messages wait for it."""
        self._cuts_drop = setup.lossy and not setup.solution.program
        self._kernel_cuts = setup.network.direct and not setup.solution.plain
        self.messages = 0
        self.on_drop: Callable[[Drop], None] | None = None
        self._last_fault_s = 0.0
        self._last_arrival_s = 0.0
        self._seed = choices.stream("random").below(2**31)
        self._epoch_s = _EPOCH_S + self._seed % 10**8
        self._loading = len(self.incarnations)
        self._calls = 0
        self._clocks = dict(setup.clocks)
        self._arrival: Callable[[Entry], None] = self.arrive
        self._held: list[Entry] = []
        self._injected: list[ActiveFault] = []
        self._misfired: list[str] = []
        if setup.clocks:
            self._record_clocks()

    # Booting.

    def _record_clocks(self) -> None:
        self.record(Epoch(0.0, self._epoch_s, 1.0 if self.certain else self.setup.scale))
        for node, clock in self._clocks.items():
            if clock != _TRUE_CLOCK:
                self._inject(Fault("clock", node, clock=clock), touched=1)

    def boot(self, incarnation: Incarnation) -> None:
        setup, disk = self.setup, self.disks[incarnation.node]
        boot = Boot(
            setup.api,
            setup.solution,
            setup.views[incarnation.node],
            setup.params,
            disk,
            incarnation.number,
            self._seed,
            self._epoch_s,
            self._clocks.get(incarnation.node, _TRUE_CLOCK),
            setup.standing,
            setup.durations,
            setup.scale,
            setup.bounded,
        )
        self.hosts.boot(incarnation, boot)

    @property
    def begun(self) -> bool:
        return not self._loading

    def loaded(self, incarnation: Incarnation) -> None:
        """Starts a node that has loaded. The first boots all start together, with the last."""
        if incarnation.state != "starting":
            return
        incarnation.loaded = True
        if self.begun:
            self._inject(Fault("restart", incarnation.node), touched=1)
            starting = [incarnation]
        else:
            self._loading -= 1
            starting = list(self.incarnations.values()) if self.begun else []
            if self.begun:
                for fault in self.setup.opening:
                    self.apply(fault)
        for each in starting:
            if each.number or each.node not in self.setup.absent:
                each.become("running")
                self.hosts.begin(each)
            else:
                self._change(each, Fault("crash", each.node))
        if incarnation.number:
            incarnation.step("completes", "restart")
        if self.setup.solution.program:
            self.queue.put_back(self._held)

    # Messages and calls.

    def transmit(
        self,
        incarnation: Incarnation,
        to: int,
        type: str,
        data: bytes,
        call: int,
        where: str,
        lan: str,
        rpc: str = "",
        status: str = "",
    ) -> None:
        """Records a message, and queues its arrival or drops it."""
        queue, now_s = self.queue, self.queue.now
        self.messages = number = self.messages + 1
        send = Send(
            now_s, incarnation.node, to, number, type, data, call, where, lan, None, rpc, status
        )
        withheld = incarnation.node in self.traitors.by_node and self.traitors.withholds(send)
        self.record(send)
        link = incarnation.links.get(to) or incarnation.links.setdefault(
            to, self.links.between(incarnation.node, to)
        )
        target = self.incarnations.get(to)
        if withheld:
            self.drop(to, number, "withheld")
        elif target is None or (target.blocked and target.state not in self._awaited):
            self.drop(to, number, "crashed")
        elif link.cuts and self._cuts_drop and not self._kernel_cuts:
            self._hit_cut((0, 0, None, send, link, target))
        else:
            arrivals = link.aligned_arrivals(now_s) if lan else link.arrivals(now_s)
            arrival = self._throttle.catch if self._throttle else self._arrival
            for due_s in arrivals:
                entry = (due_s, next(queue.order), arrival, send, link, target)
                heappush(queue.entries, entry)
                if due_s - now_s > _SLOW_S and due_s > self._last_arrival_s:
                    self._last_arrival_s = due_s
            if not arrivals:
                self.drop(to, number, "loss")
        if self.storm.add_output(now_s, len(data)):
            self.blame_storm(incarnation, type, where)
        if number == MAX_MESSAGES_PER_RUN and not self.setup.standing:
            self.trouble(f"the run reached the limit of {number:,} messages")

    def transmit_shared(
        self, incarnation: Incarnation, lan: str, type: str, data: bytes, where: str
    ) -> None:
        """Sends a message to every other member of a LAN."""
        links = self.setup.views[incarnation.node].links
        others = [
            to
            for link in links
            if link.name == lan
            for to in link.members
            if to != incarnation.node
        ]
        DirectedLink.align(
            (self.links.between(incarnation.node, to) for to in others), self.queue.now
        )
        for to in others:
            self.transmit(incarnation, to, type, data, 0, where, lan)

    def drop(self, to: int, message: int, reason: DropReason) -> None:
        self.record(event := Drop(self.queue.now, to, message, reason))
        if self.on_drop:
            self.on_drop(event)

    def intercept(self, catch: Callable[[Entry], None]) -> None:
        """Gives each later message to `catch` when it is due, which passes it to `arrive`."""
        self._arrival = catch

    def arrive(self, entry: Entry) -> None:
        """Delivers a message that is due, unless a cut or its receiver's state is in the way."""
        _, _, _, send, link, target = entry
        if not (target.blocked or link.cuts):
            self.hosts.deliver(target, send)
        elif target.state == "crashed":
            target.delivered(send)
        elif link.cuts and not (self._kernel_cuts and target.blocked):
            self._hit_cut(entry)
        else:
            self._held.append(entry)

    def _hit_cut(self, entry: Entry) -> None:
        _, _, _, send, link, target = entry
        for cut in link.cuts:
            cut.touched += 1
        if self._kernel_cuts:
            self.hosts.deliver(target, send)
        elif self._cuts_drop:
            self.drop(send.to, send.message, "cut")
        else:
            self._held.append(entry)

    def hold(self, entry: Entry) -> None:
        """Keeps an entry of the queue until a fault comes or ends, or a node has started."""
        self._held.append(entry)

    def invoke(self, node: int, rpc: str, data: bytes, answer: Answer, request: int = 0) -> None:
        invoke = self.begin_call(node, rpc, data, answer, request)
        incarnation = self.incarnations[node]
        if invoke.call in incarnation.calls:
            entry = (invoke.time, next(self.queue.order), self._deliver_call, invoke, incarnation)
            heappush(self.queue.entries, entry)

    def begin_call(
        self, node: int, rpc: str, data: bytes, answer: Answer, request: int = 0
    ) -> Invoke:
        """Records a client call, and ends it at once if its node is down."""
        incarnation, now_s = self.incarnations[node], self.queue.now
        self._calls += 1
        self.record(invoke := Invoke(now_s, node, self._calls, rpc, data, request))
        if incarnation.state in ("crashed", "starting"):
            self.record(Abort(now_s, node, invoke.call))
            answer(None)
        else:
            incarnation.calls[invoke.call] = invoke, answer
        return invoke

    def _deliver_call(self, entry: Entry) -> None:
        _, _, _, invoke, incarnation = entry
        if incarnation.state == "running":
            self.hosts.invoke(incarnation, invoke)
        elif incarnation.state == "paused":
            self._held.append(entry)

    # Faults.

    def apply(self, fault: Fault) -> None:
        """Injects a fault. Raises InputError if the fault's node is in no state for it."""
        if unknown := [node for node in fault.nodes if node not in self.incarnations]:
            known = ", ".join(map(str, sorted(self.incarnations)))
            raise InputError(f"there is no node {unknown[0]}. The nodes are {known}.")
        if fault.clock and fault.node:
            self._inject(fault, touched=1)
            self._clocks[fault.node] = clock = replace(fault.clock, since_s=self.queue.now)
            self.hosts.set_clock(self.incarnations[fault.node], clock)
        elif fault.strategy and fault.node:
            self.traitors.turn(fault.node, active := self._inject(fault))
            self._undo_later(fault, self._undo_traitor, active)
        elif fault.node is None:
            active = self._inject(fault)
            self.links.add(active)
            self._undo_later(fault, self._undo_link_fault, active)
        else:
            incarnation = self.incarnations[fault.node]
            allowed, _ = NODE_MOVES[fault.kind]
            if incarnation.state not in allowed:
                raise InputError(
                    f"cannot {fault.kind} node {incarnation.node}: it is {incarnation.state}."
                )
            self._change(incarnation, fault)
        self.queue.put_back(self._held)

    def fire(self, fault: Fault) -> None:
        """Injects a planned fault. If that cannot be done, the trace's end says so."""
        try:
            self.apply(fault)
        except InputError as error:
            self._misfired.append(str(error).removesuffix("."))

    def _change(self, incarnation: Incarnation, fault: Fault) -> None:
        if fault.kind == "restart":
            self.disturb(self.queue.now)
            self.incarnations[incarnation.node] = successor = Incarnation(
                self, incarnation.node, incarnation.number + 1
            )
            self.boot(successor)
            return
        active = self._inject(fault, touched=1)
        _, state = NODE_MOVES[fault.kind]
        incarnation.state = state
        self.hosts.changed(incarnation)
        incarnation.become(state)
        if state == "crashed" and incarnation.doubted and not self.setup.standing:
            self.blame(incarnation.node, incarnation.doubted)
        self._undo_later(fault, self._undo_node_fault, active, incarnation)

    def _inject(self, fault: Fault, touched: int = 0) -> ActiveFault:
        self.announce(Inject(self.queue.now, fault))
        self.disturb(self.queue.now)
        self._injected.append(active := ActiveFault(fault, touched))
        return active

    def _undo_later(self, fault: Fault, undo: Callable[[Entry], None], *details: object) -> None:
        if fault.lasts_s is not None:
            self.queue.add(self.queue.now + fault.lasts_s, undo, *details)
            self.disturb(self.queue.now + fault.lasts_s)

    def _undo_link_fault(self, entry: Entry) -> None:
        _, _, _, active = entry
        self.lift(active)

    def lift(self, active: ActiveFault) -> None:
        """Ends one fault on the network, if it still holds."""
        if active in self.links.faults:
            self.record(Lift(self.queue.now, active.fault))
            self.links.remove(active)
            self.queue.put_back(self._held)

    def _undo_node_fault(self, entry: Entry) -> None:
        _, _, _, active, incarnation = entry
        undo = Fault("restart" if active.fault.kind == "crash" else "resume", incarnation.node)
        allowed, _ = NODE_MOVES[undo.kind]
        if self.incarnations[incarnation.node] is incarnation and incarnation.state in allowed:
            self.apply(undo)

    def _undo_traitor(self, entry: Entry) -> None:
        _, _, _, active = entry
        if active in self.traitors.faults:
            self.apply(Fault("byzantine", active.fault.node, strategy=("honest",)))

    def disturb(self, time_s: float) -> None:
        """Puts off the end of the run, as a fault at that time does."""
        self._last_fault_s = max(self._last_fault_s, time_s)

    def fall_behind(self) -> None:
        """Notes that real nodes lag behind their messages, so time passing shows nothing."""
        self._last_arrival_s = max(self._last_arrival_s, self.queue.now + _BEHIND_S)
        if self.setup.standing:  # It cannot be run again more slowly.
            self.storm.prolong(self.queue.now, MAX_TIME_SCALE)
        elif not self.storm.prolong(self.queue.now):
            self.trouble(OVERLOADED)

    def activity(self, *, idle: bool) -> Activity:
        now_s = self.queue.now
        return Activity(idle, self._last_fault_s - now_s, self._last_arrival_s - now_s)

    def calm(self) -> None:
        """Ends delay, loss, duplication and reordering, so that liveness can be judged."""
        if self._throttle:
            self._throttle.calm()
        if self.links.calm():
            self.record(Calm(self.queue.now))
            self.disturb(self.queue.now)

    def announce(self, event: Event) -> None:
        """Records an event, and tells the hosts of it."""
        self.record(event)
        self.hosts.notice(event)

    # Endings.

    def blame_storm(self, incarnation: Incarnation, type: str, where: str = "") -> None:
        message = f"{self.storm} while no client call finished; the last was a {type}"
        file, _, line = where.rpartition(":")
        frames = (Frame(file, int(line)),) if line.isdecimal() else ()
        self.storm.reset(self.queue.now)
        self.blame(incarnation.node, Blame("message-storm", message, frames))

    def blame(self, node: int, blame: Blame) -> None:
        """Records a failure of the solution."""
        self.announce(Failure(self.queue.now, node, blame))

    def trouble(self, message: str) -> None:
        """Records a problem of the testbed, which makes the run inconclusive."""
        self.announce(Trouble(self.queue.now, message))

    def end(
        self, *, settled: bool, idle: bool, expired: int = 0, busy: bool = False, abandoned: int = 0
    ) -> None:
        for incarnation in self.incarnations.values():
            if incarnation.state == "paused" and incarnation.doubted:
                self.blame(incarnation.node, incarnation.doubted)
        unfired = [*self._misfired, *self.triggers.unfired()]
        touched = tuple(active.touched for active in self._injected)
        now_s = self.queue.now
        self.record(End(now_s, settled, idle, touched, tuple(unfired), expired, busy, abandoned))
        for incarnation in self.incarnations.values():
            incarnation.silence()
