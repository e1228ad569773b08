"""The `sim` backend: every node in this process, on a virtual clock."""

import asyncio
import gc
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import inf
from typing import Any, NoReturn, TypeVar

from partita.engine.agenda import Agenda
from partita.engine.backend import Listener, Pulse, Recording
from partita.engine.fabric import Fabric
from partita.engine.life import Life
from partita.model.choices import Choices
from partita.model.faults import Fault
from partita.model.limits import STEP_BUDGET, STEPS_PER_MESSAGE
from partita.model.setup import Boot, Setup
from partita.model.trace import Event, Failure, Invoke, Send, Trouble
from partita.node import ambient
from partita.node.contract import contract_of
from partita.node.program import Program
from partita.node.runtime import Runtime
from partita.sim import futures
from partita.sim.loop import Halt, Loop, Scheduler

T = TypeVar("T")
_STEPS_PER_SLICE = 100_000


class Simulator:
    """Good for one run. With `detailed`, each send records its line, which costs time."""

    poll_s = inf

    def __init__(self, program: Program, choices: Choices, *, detailed: bool = True) -> None:
        self.events: list[Event] = []
        self.scheduler = Scheduler(Agenda())
        self._program, self._choices, self._detailed = program, choices, detailed
        self._agenda = self.scheduler.agenda
        self._own_loop = self._new_loop()
        self._bodies: dict[Life, tuple[Loop, Runtime]] = {}
        self._halted = False

    def _new_loop(self) -> Loop:
        return Loop(self.scheduler, self._escape)  # type: ignore[abstract]

    def drive(self, main: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run `main` to its end on the virtual clock."""
        scheduler, errors = self.scheduler, []
        futures.restart_serials()
        self._own_loop.set_exception_handler(lambda _, context: errors.append(context))
        scheduler.enter(self._own_loop)
        try:
            task: asyncio.Task[T] = self._own_loop.create_task(main())
            task.add_done_callback(lambda _: setattr(scheduler, "stopped", True))
            while not scheduler.stopped:
                with suppress(Halt):
                    scheduler.run(_STEPS_PER_SLICE)
                    self._between_slices()
            for context in errors:
                if "exception" in context:
                    raise context["exception"]
            return task.result()
        finally:
            self._clean_up()

    def _between_slices(self) -> None:
        if self.scheduler.stopped:
            return
        # Collecting at fixed steps, and only then, keeps finalisers in the same place each run.
        gc.collect(0)
        budget = STEP_BUDGET + STEPS_PER_MESSAGE * self._fabric.messages
        if self.scheduler.steps > budget and not self._halted:
            self._fabric.trouble(
                f"the run used up its {budget:,} steps, nearly all on timers and tasks. "
                "Wait on an asyncio.Event instead of polling"
            )

    def _clean_up(self) -> None:
        for life, (loop, runtime) in self._bodies.items():
            life.silence()
            self.scheduler.enter(loop)
            runtime.tasks.close()
        self.scheduler.leave()
        ambient.forget_loggers()

    # The backend, for the conductor.

    async def start(self, setup: Setup, listener: Listener) -> None:
        self._listener = listener
        self._contract = contract_of(setup.api)
        self._fabric = Fabric(setup, self._choices, self._agenda, self, self.events.append)
        for life in self._fabric.lives.values():
            self._fabric.boot(life)
        await self._catch_up()

    def now(self) -> float:
        return self._agenda.now

    def call(self, node: int, rpc: str, request: bytes) -> asyncio.Future[bytes | None]:
        future: asyncio.Future[bytes | None] = self._own_loop.create_future()

        def answer(response: bytes | None) -> None:
            if not future.done():
                future.set_result(response)

        self._fabric.invoke(node, rpc, request, answer)
        return future

    async def inject(self, fault: Fault) -> None:
        self._fabric.fire(fault)
        if fault.kind == "restart":
            await self._catch_up()

    async def _catch_up(self) -> None:
        """Let nodes load, then start, then take their first step."""
        for _ in range(3):
            await asyncio.sleep(0)

    async def calm(self) -> None:
        self._fabric.calm()

    async def pulse(self) -> Pulse:
        return self._fabric.pulse(idle=False)

    async def stop(self, *, settled: bool, idle: bool) -> Recording:
        for life in self._fabric.lives.values():
            if life.state in ("running", "paused") and not self._halted:
                life.waiting(self._bodies[life][1].audit())
        self._fabric.end(settled=settled, idle=idle)
        return Recording(self.events, {})

    # The hosts, for the fabric.

    def boot(self, life: Life, boot: Boot) -> None:
        loop, agenda, epoch_s = self._new_loop(), self._agenda, boot.epoch_s
        loop.halted = self._halted
        loop.runtime = runtime = Runtime(
            boot,
            self._program,
            self._contract,
            life,
            loop,
            lambda: epoch_s + agenda.now,
            detailed=self._detailed,
        )
        runtime.tasks.make = futures.Task
        self._bodies[life] = loop, runtime
        loop.call_soon(self._load, life, runtime)

    def _load(self, life: Life, runtime: Runtime) -> None:
        runtime.load()
        if not self._halted:
            self._fabric.loaded(life)

    def begin(self, life: Life) -> None:
        loop, runtime = self._bodies[life]
        loop.call_soon(runtime.start)

    def deliver(self, life: Life, send: Send) -> None:
        loop, runtime = self._bodies[life]
        if loop.halted:
            return
        if self.scheduler.loop is not loop:
            self.scheduler.enter(loop)
        life.delivered(send)
        if life.state != "crashed":
            runtime.deliver(send.node, send.type, send.data, send.call)

    def invoke(self, life: Life, invoke: Invoke) -> None:
        loop, runtime = self._bodies[life]
        if not loop.halted:
            self.scheduler.enter(loop)
            life.serving(invoke.call)
            runtime.invoke(invoke.call, invoke.rpc, invoke.data)

    def changed(self, life: Life) -> None:
        loop, _ = self._bodies[life]
        if life.state == "running":
            loop.resume()
        else:
            loop.halted = True

    def notice(self, event: Event) -> None:
        self._listener(event)
        if isinstance(event, Failure | Trouble):
            self._halted = True
            for life, (loop, _) in self._bodies.items():
                life.silence()
                loop.halted = True
            in_node = self.scheduler.loop and self.scheduler.loop.runtime
            if in_node and (isinstance(event, Trouble) or event.blame.kind == "message-storm"):
                raise Halt

    def _escape(self, what: str) -> NoReturn:
        self._fabric.trouble(
            f"{self._program.where(sys._getframe())} uses {what}, which the simulator cannot "
            "control. Use asyncio alone, or run it with --backend process"
        )
        raise Halt
