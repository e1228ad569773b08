"""Runs the nodes of a lockstep run: real processes, each given one thing at a time."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from partita.engine import frames
from partita.engine.backend import Listener
from partita.engine.event_queue import Entry
from partita.engine.fabric import Fabric
from partita.engine.incarnation import Incarnation
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame, Event, Failure, Invoke, Send, Stall, Trouble
from partita.sim.loop import Scheduler
from partita.v1.hub.hub_pb2 import FromNode, Rest, ToNode, ToSeat, Turn, TurnResult

_POLLS_PER_DOUBLING = 4
_PATIENCE_TURNS = 120


class Hub(Protocol):
    def step(self, turn: Turn) -> TurnResult:
        """Hands the nodes their frames, and returns what they say within about a second."""

    def death(self, seat: int) -> Blame | str | None:
        """Why the seat's process has ended: the solution's doing, or words for the machine's."""


@dataclass(slots=True)
class _RemoteNode:
    alarm_s: float | None = None
    entry: object = None
    """Stands for the one queue entry that may still wake it."""
    active_s: float = 0.0
    """When it last got or did anything."""
    turn_s: float = 0.0
    real_turn_s: float | None = None
    """When its last turn began by the real clock, until it has acted out of turn."""


class RemoteHosts:
    """Runs real nodes. A crash boots the same process anew, and a pause withholds its turns."""

    fabric: Fabric

    def __init__(
        self, scheduler: Scheduler, hub: Hub, seats: Mapping[int, int], listener: Listener
    ) -> None:
        self.halted = self.lost_a_process = False
        self.turns = self.outputs = 0
        self.unsure = False
        """Some node may have a thread or a clock of its own."""
        self.late = False
        """Some timer has been put off."""
        self.lag_s = 0.0
        """The longest after its turn that a node has acted. A reply to a client may be late."""
        self.busy_s = self.longest_turn_s = 0.0
        """Real time that turns have taken, in which the run's clock stood still."""
        self.may_be_late = False
        self.quiet_s = 0.0
        """How long to wait after each turn for what a node's own threads may add."""
        self._scheduler, self._queue, self._hub = scheduler, scheduler.queue, hub
        self._seats, self._listener = seats, listener
        self._inputs: list[ToSeat] = []
        self._in_turn: set[int] = set()
        self._wait_began_s: float | None = None
        self._nodes: dict[Incarnation, _RemoteNode] = {}
        self._booting: dict[int, deque[Incarnation]] = {seat: deque() for seat in seats.values()}
        self._speaking: dict[int, Incarnation] = {}

    # For the fabric.

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        self._nodes[incarnation] = _RemoteNode()
        self._booting[self._seats[incarnation.node]].append(incarnation)
        self._tell(incarnation, frames.boot(boot))

    def begin(self, incarnation: Incarnation) -> None:
        self._tell(incarnation, ToNode(start=self._queue.now))

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        incarnation.delivered(send)
        if incarnation.state != "crashed":
            self._tell(incarnation, frames.deliver(send))

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        incarnation.serving(invoke.call)
        self._tell(incarnation, frames.invoke(invoke))

    def changed(self, incarnation: Incarnation) -> None:
        if incarnation.state == "running":
            self._set_alarm(incarnation)

    def set_clock(self, incarnation: Incarnation, clock: Clock) -> None:
        if incarnation.state != "crashed":
            self._tell(incarnation, frames.set_clock(clock))

    def notice(self, event: Event) -> None:
        if isinstance(event, Failure | Trouble) and not self.halted:
            self.halted = True
            for incarnation in self._nodes:
                incarnation.silence()
        self._listener(event)

    # For the backend.

    def audit(self) -> None:
        for incarnation in self.fabric.incarnations.values():
            if incarnation.state in ("running", "paused"):
                self._tell(incarnation, ToNode(probe=True))
        self.run()

    def close(self) -> None:
        """Does nothing, since the processes outlive the run."""

    def be_punctual(self) -> None:
        self.may_be_late = False
        for incarnation in self.fabric.incarnations.values():
            self._set_alarm(incarnation)

    def run(self) -> None:
        """Hands over what is waiting, and listens until the nodes are at rest."""
        while self._inputs:
            began_s = monotonic()
            self.listen(0)
            took_s = monotonic() - began_s
            self.busy_s += took_s
            if self._queue.now:  # The first boots may wait for a server to start.
                self.longest_turn_s = max(self.longest_turn_s, took_s)
            if self.quiet_s and self.unsure and not self.halted:
                self.listen(self.quiet_s)

    def listen(self, wait_s: float) -> None:
        inputs, self._inputs = self._inputs, []
        self.turns += len(inputs)
        self._in_turn = {each.seat for each in inputs}
        turn, slow = Turn(inputs=inputs, wait_s=wait_s), 0
        while True:
            result, turn = self._hub.step(turn), Turn()
            # Nodes that worked side by side are heard in a fixed order.
            for output in sorted(result.outputs, key=lambda each: each.seat):
                self._hear(output.seat, output.frame)
            if self.halted or not result.busy:
                return
            self._check_slow_nodes(list(result.busy), slow := slow + 1)

    def wait(self, seconds: float) -> float:
        """Listens while the run's time passes too. Says for how long."""
        began_s = self._wait_began_s = monotonic()
        self.listen(seconds)
        self._wait_began_s = None
        return monotonic() - began_s

    def stay_silent(self, seconds: float) -> int:
        """Gives no node a turn for so much real time. Returns how many outputs came anyway."""
        outputs, until_s = self.outputs, monotonic() + seconds
        while not self.halted and (left_s := until_s - monotonic()) > 0:
            self.listen(left_s)
        return self.outputs - outputs

    def _check_slow_nodes(self, busy: list[int], slow: int) -> None:
        nodes = {seat: node for node, seat in self._seats.items()}
        for seat in busy:
            death, node = self._hub.death(seat), nodes.get(seat, 0)
            self.lost_a_process |= bool(death)
            if isinstance(death, Blame):
                return self.fabric.blame(node, death)
            if death or slow > _PATIENCE_TURNS:
                why = death or f"took more than {_PATIENCE_TURNS}s to answer"
                return self.fabric.trouble(f"node {node} {why}")
        return None

    def _tell(self, incarnation: Incarnation, frame: ToNode, *, is_work: bool = True) -> None:
        if is_work:
            self._nodes[incarnation].active_s = self._queue.now
        frame.now = self._nodes[incarnation].turn_s = self._queue.now
        self._nodes[incarnation].real_turn_s = monotonic()
        if not self._inputs:
            self._scheduler.ready.append(self)
        self._inputs.append(ToSeat(seat=self._seats[incarnation.node], frame=frame))

    def _hear(self, seat: int, frame: FromNode) -> None:
        kind = frame.WhichOneof("frame")
        if kind == "hello" and self._booting.get(seat):
            self._speaking[seat] = self._booting[seat].popleft()
        elif (incarnation := self._speaking.get(seat)) is None or incarnation.state == "crashed":
            return
        elif kind == "rest":
            self._rested(incarnation, frame.rest)
        elif kind == "loaded":
            self.fabric.loaded(incarnation)
        elif kind == "probed":
            incarnation.waiting(dict(frame.probed.waits))
        elif frames.pass_on(incarnation, kind, frame) and kind != "log":
            self.outputs += 1
            remote = self._nodes[incarnation]
            remote.active_s = self._queue.now
            if kind != "returned":
                waited_s = monotonic() - self._wait_began_s if self._wait_began_s else 0
                self.lag_s = max(self.lag_s, remote.active_s + waited_s - remote.turn_s)
                if seat not in self._in_turn:
                    self._note_stall(remote)

    def _note_stall(self, remote: _RemoteNode) -> None:
        """Records a stall for a node that acts out of turn, and so may go by a real clock.

        Properties that depend on time make allowance for a stall. Under a bound on delay, every
        failure is confirmed in real time instead.
        """
        if remote.real_turn_s is None or self.halted or self.fabric.setup.bounded:
            return
        now_s = self._queue.now
        seconds = max(now_s - remote.turn_s, monotonic() - remote.real_turn_s)
        remote.real_turn_s = None
        self.fabric.record(Stall(now_s, round(seconds, 3)))

    def _rested(self, incarnation: Incarnation, rest: Rest) -> None:
        self.unsure |= not rest.sure
        remote, alarm_s = self._nodes[incarnation], rest.alarm if rest.HasField("alarm") else None
        if alarm_s != remote.alarm_s or self.may_be_late:
            remote.alarm_s = alarm_s
            self._set_alarm(incarnation)

    def _set_alarm(self, incarnation: Incarnation) -> None:
        """Queues a node's next timer. If it may be slow, one that polls in vain is woken less."""
        remote, now_s = self._nodes[incarnation], self._queue.now
        remote.entry = None
        if (due_s := remote.alarm_s) is None:
            return
        soonest_s = now_s + (now_s - remote.active_s) / _POLLS_PER_DOUBLING
        if self.may_be_late and due_s < soonest_s:
            due_s, self.late = soonest_s, True
        remote.entry = object()
        self._queue.add(max(due_s, now_s), self._fire_alarm, incarnation, remote.entry)

    def _fire_alarm(self, entry: Entry) -> None:
        _, _, _, incarnation, token = entry
        remote = self._nodes[incarnation]
        if remote.entry is token and incarnation.state == "running":
            remote.alarm_s = None
            self._tell(incarnation, ToNode(), is_work=False)
