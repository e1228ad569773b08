"""Runs simulated `Node`s, with an event loop and a runtime for each incarnation."""

import sys
from typing import NoReturn

from partita.engine.backend import Listener
from partita.engine.fabric import Fabric
from partita.engine.incarnation import Incarnation
from partita.model.faults import Clock
from partita.model.limits import MAX_STATE_EVENTS
from partita.model.setup import Boot
from partita.model.trace import Event, Failure, Invoke, Send, State, Trouble
from partita.node.contract import Contract
from partita.node.program import Program
from partita.node.runtime import Runtime
from partita.sim import futures
from partita.sim.attributes import Attributes
from partita.sim.loop import Halt, Handle, Loop, Scheduler
from partita.sim.sampler import Sampler

ESCAPES = "which the simulator cannot control. Use asyncio alone, or run it with --backend process"


class SimulatedHosts:
    """Runs the nodes. With `detailed`, it records each send's line and attribute changes."""

    fabric: Fabric

    def __init__(
        self,
        scheduler: Scheduler,
        program: Program,
        contract: Contract,
        listener: Listener,
        *,
        detailed: bool,
    ) -> None:
        self.halted = False
        self.runtimes: dict[Incarnation, tuple[Loop, Runtime]] = {}
        self._scheduler, self._program, self._contract = scheduler, program, contract
        self._listener, self._detailed = listener, detailed
        self._watched: dict[Loop | None, tuple[Incarnation, Runtime, Attributes]] = {}
        self._states = 0
        self.sampler: Sampler | None = None
        if detailed:
            scheduler.after_step = self._note_state
            if any(b"prometheus_client" in source for source in program.solution.files.values()):
                self.sampler = Sampler(scheduler)
                scheduler.after_step = self._note_state_and_metrics

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        loop = Loop(self._scheduler, self._escape)  # type: ignore[abstract]
        loop.halted = self.halted
        loop.runtime = runtime = Runtime(
            boot,
            self._program,
            self._contract,
            incarnation,
            loop,
            loop.time,
            detailed=self._detailed,
        )
        runtime.tasks.make = futures.Task
        self.runtimes[incarnation] = loop, runtime
        if self._detailed:
            self._watched[loop] = incarnation, runtime, Attributes()
        loop.call_soon(self._load, incarnation, runtime)

    def _load(self, incarnation: Incarnation, runtime: Runtime) -> None:
        runtime.load()
        if not self.halted:
            self.fabric.loaded(incarnation)

    def begin(self, incarnation: Incarnation) -> None:
        loop, runtime = self.runtimes[incarnation]
        if self.sampler:
            self.sampler.watch(loop)
        # Ahead of any call or message that is due at this same instant.
        self._scheduler.queue.add(-1, Handle(loop, runtime.start, (), None).run)

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        loop, runtime = self.runtimes[incarnation]
        if self._scheduler.loop is not loop:
            self._scheduler.enter(loop)
        incarnation.delivered(send)
        if incarnation.state != "crashed":
            runtime.deliver(send.node, send.type, send.data, send.call)

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        loop, runtime = self.runtimes[incarnation]
        if self._scheduler.loop is not loop:
            self._scheduler.enter(loop)
        incarnation.serving(invoke.call)
        runtime.invoke(invoke.call, invoke.rpc, invoke.data)

    def changed(self, incarnation: Incarnation) -> None:
        loop, _ = self.runtimes[incarnation]
        if incarnation.state == "running":
            loop.resume()
        else:
            loop.halted = True
        if self.sampler and loop.halted:
            self.sampler.ignore(loop)
        elif self.sampler:
            self.sampler.watch(loop)

    def set_clock(self, incarnation: Incarnation, clock: Clock) -> None:
        _, runtime = self.runtimes[incarnation]
        runtime.clock = clock

    def notice(self, event: Event) -> None:
        if isinstance(event, Failure | Trouble) and not self.halted:
            self.halted = True
            for incarnation, (loop, _) in self.runtimes.items():
                incarnation.silence()
                loop.halted = True
        self._listener(event)
        if isinstance(event, Trouble) or (
            isinstance(event, Failure) and event.blame.kind == "message-storm"
        ):
            raise Halt

    def audit(self) -> None:
        if self.sampler:
            self.sampler.sample(self._scheduler.queue.now)
        for incarnation in self.fabric.incarnations.values():
            if incarnation.state in ("running", "paused"):
                _, runtime = self.runtimes[incarnation]
                incarnation.waiting(runtime.audit())

    def close(self) -> None:
        for incarnation, (loop, runtime) in self.runtimes.items():
            incarnation.silence()
            if not all(map(futures.Task.done, runtime.tasks.running.values())):
                self._scheduler.enter(loop)
                runtime.tasks.close()

    def _note_state(self) -> None:
        if watched := self._watched.get(self._scheduler.loop):
            incarnation, runtime, attributes = watched
            node = runtime.node
            if node and not incarnation.blocked and (changes := attributes.changes(node)):
                self.fabric.record(State(self._scheduler.queue.now, incarnation.node, changes))
                self._states += 1
                if self._states == MAX_STATE_EVENTS:
                    self._scheduler.after_step = self.sampler.after_step if self.sampler else None

    def _note_state_and_metrics(self) -> None:
        assert self.sampler
        self._note_state()
        self.sampler.after_step()

    def _escape(self, what: str) -> NoReturn:
        self.fabric.trouble(f"{self._program.where(sys._getframe())} uses {what}, {ESCAPES}")
        raise Halt
