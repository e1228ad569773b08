"""One run at the hub: joins the fabric to the nodes' streams."""

import asyncio
from collections.abc import Callable, Iterable
from math import inf

from partita.cluster.hub.clock import Clock
from partita.cluster.hub.seat import Seat, Seats
from partita.cluster.wire import Action, Beginning, Order
from partita.engine import frames
from partita.engine.backend import Pattern
from partita.engine.fabric import Fabric
from partita.engine.gate import Gate
from partita.engine.life import Life
from partita.model.choices import Choices
from partita.model.faults import Clock as NodeClock
from partita.model.faults import Fault
from partita.model.setup import Boot
from partita.model.trace import Event, Failure, Inject, Invoke, Report, Send, Stall
from partita.v1.hub.hub_pb2 import FromNode, ToNode

_UNSEEN_STALL_S = 0.05
_BACKLOG = 200
_PAUSE_LAG_S = 1.0
_DISTURBING_STALL_S = 0.5


class Run:
    def __init__(
        self,
        beginning: Beginning,
        seats: Seats,
        record: Callable[[Event], None],
        order: Callable[[Order], None],
    ) -> None:
        self.beginning, self.standing = beginning, beginning.setup.standing
        self.clock = Clock(beginning.setup.scale)
        self.choices = Choices(beginning.setup.schedule)
        self.fabric = Fabric(beginning.setup, self.choices, self.clock.agenda, self, record)
        self.gate = Gate(self.fabric)
        if beginning.setup.held:
            self.gate.hold(Pattern())
        self.reports: dict[Life, dict[str, Report]] = {}
        self.failures: dict[int, Failure] = {}
        self.halted = self.busy = False
        """For `busy`, see `End.busy`."""
        self._seats, self._order = seats, order
        self._worst_lag_s = 0.001
        self._change = asyncio.Event()

    def seat(self, life: Life) -> Seat:
        return self._seats[self.beginning.seats[life.node]]

    async def until(self, done: Callable[[], bool]) -> None:
        """Wait for nodes to change state. A judged run that has failed waits for nothing."""
        while not (done() or self.halted):
            self._change.clear()
            await self._change.wait()

    async def prepare(self) -> None:
        """Before any node boots."""

    async def faults_hold(self) -> None:
        """Here the fabric makes the network's faults, so they hold at once."""

    def moving(self) -> bool:
        """Some message is on its way."""
        lives = self.fabric.lives.values()
        return any(self.seat(life).handed for life in lives if life.state == "running")

    def nobody_starting(self) -> bool:
        return all(life.state != "starting" for life in self.fabric.lives.values())

    # The hosts, for the fabric.

    def boot(self, life: Life, boot: Boot) -> None:
        if life.number:
            self._seats.clear_out(self.seat(life).number)
            self.failures.pop(life.node, None)
            self._tell_harness("launch", life)
        seat = self.seat(life)
        seat.booting.append(life)
        seat.put(frames.boot(boot))

    def begin(self, life: Life) -> None:
        self.clock.start()
        self.seat(life).put(ToNode(start=self.clock.agenda.now))
        self._change.set()

    def deliver(self, life: Life, send: Send) -> None:
        seat = self.seat(life)
        seat.handed.append((send, self.clock.agenda.now))
        seat.put(frames.deliver(send))
        if len(seat.handed) > _BACKLOG:
            self.fabric.fall_behind()

    def invoke(self, life: Life, invoke: Invoke) -> None:
        seat = self.seat(life)
        seat.handed.append((invoke, self.clock.agenda.now))
        seat.put(frames.invoke(invoke))

    def changed(self, life: Life) -> None:
        seat = self.seat(life)
        seat.give_up_probes()
        seat.paused = life.state == "paused"
        if life.state == "crashed":
            self.reports.pop(life, None)
            seat.booting.clear()
            while seat.handed:
                self._took(life, seat.handed.popleft()[0])
            self._tell_harness("kill", life)
        elif life.state == "paused":
            seat.excused_until_s = inf
            self._tell_harness("pause", life)
        else:
            seat.excused_until_s = self.clock.agenda.now + _PAUSE_LAG_S
            self._tell_harness("resume", life)
        self._change.set()

    def set_clock(self, life: Life, clock: NodeClock) -> None:
        self.seat(life).put(frames.set_clock(clock))

    def notice(self, event: Event) -> None:
        if isinstance(event, Inject):
            return
        if isinstance(event, Report):
            self.reports.setdefault(self.fabric.lives[event.node], {})[event.type] = event
        elif not self.standing:
            self.halt()
        elif isinstance(event, Failure):
            self.failures.setdefault(event.node, event)
            life = self.fabric.lives[event.node]
            if event.blame.kind != "exception" and life.state != "crashed":
                # No harness may be there to kill it, but a node ends with its stream.
                self.seat(life).put(None)
                if self.fabric.begun:
                    self.fabric.fire(Fault("crash", life.node))
                else:
                    self.halt()

    def halt(self) -> None:
        self.halted = True
        self._change.set()
        for life in self.fabric.lives.values():
            life.silence()
            self.seat(life).give_up_probes()

    def _tell_harness(self, action: Action, life: Life) -> None:
        self._order(Order(action, self.seat(life).number))

    # What nodes say.

    def hear(self, seat: Seat, said: Iterable[FromNode]) -> None:
        self.clock.touch()
        for frame in said:
            self._hear(seat, frame)

    def _hear(self, seat: Seat, frame: FromNode) -> None:
        kind = frame.WhichOneof("frame")
        if kind == "hello" and seat.booting:
            seat.life = seat.booting.popleft()
            seat.give_up_probes()
            seat.probes.clear()  # Their answers may have come during a run in lockstep.
            seat.grpc_port, seat.metrics_port = frame.hello.grpc_port, frame.hello.metrics_port
        elif kind == "probed" and seat.probes:
            if not (answer := seat.probes.popleft()).done():
                answer.set_result(frame.probed)
        elif (life := seat.life) and life.state != "crashed":
            self._hear_life(seat, life, kind, frame)

    def _hear_life(self, seat: Seat, life: Life, kind: str | None, frame: FromNode) -> None:
        match kind:
            case "took" if seat.handed:
                handed, handed_s = seat.handed.popleft()
                self._note_lag(self.clock.agenda.now - handed_s)
                self._took(life, handed)
            case "loaded":
                self.fabric.loaded(life)
            case "stalled_s":
                seconds = frame.stalled_s / self.clock.scale
                if self.clock.agenda.now - seconds > seat.excused_until_s:
                    self.stalled(seconds)
            case _:
                frames.pass_on(life, kind, frame)

    def _took(self, life: Life, handed: Send | Invoke) -> None:
        if isinstance(handed, Send):
            life.delivered(handed)
        else:
            life.serving(handed.call)

    def _note_lag(self, seconds: float) -> None:
        """Watchdogs miss short stalls, so a slow hop counts as one, up to what they would see."""
        if self._worst_lag_s < (seconds := min(seconds, _UNSEEN_STALL_S / self.clock.scale)):
            self._worst_lag_s = 1.2 * seconds
            self.stalled(seconds)

    def stalled(self, seconds: float) -> None:
        now_s = self.clock.touch()
        if now_s > seconds and not self.halted:
            self.fabric.record(Stall(now_s, round(seconds, 3)))
            if seconds > _DISTURBING_STALL_S:
                self.fabric.disturb(now_s)

    def lost(self, seat: Seat) -> None:
        """A node's stream ended without our doing."""
        self.clock.touch()
        life = seat.booting[-1] if seat.booting else seat.life
        if life and life.state != "crashed":
            if self.standing and self.fabric.begun:
                self.fabric.fire(Fault("crash", life.node))
            else:
                self._order(Order("examine", seat.number))

    def look_for_the_dead(self) -> None:
        """A process that ends before it has connected leaves no stream to end."""
        for life in self.fabric.lives.values():
            if life.state == "starting" and not self.seat(life).attached:
                self._tell_harness("check", life)
