"""One boot of one node of a program, in the simulator."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count
from traceback import walk_tb
from typing import TYPE_CHECKING, Any, NoReturn

from partita.engine.calls.output import Output
from partita.engine.incarnation import Incarnation
from partita.model.choices import Stream
from partita.model.limits import MAX_MESSAGE_BYTES
from partita.model.setup import Boot
from partita.model.trace import Blame, Frame, Remark, Write
from partita.node import blame
from partita.node.log import storable
from partita.sim.programs.calls import Incoming, Outgoing
from partita.sim.programs.clock import Clock
from partita.sim.programs.kernel import Kernel, ProcessEnded
from partita.sim.programs.loader import ProgramLoader
from partita.sim.programs.script import Entry
from partita.sim.programs.threads import Thread

if TYPE_CHECKING:
    from partita.node.own_metrics import OwnMetrics
    from partita.sim.programs.connections import ChannelCore, Connection
    from partita.sim.programs.executors import ThreadPoolExecutor
    from partita.sim.programs.hosts import ProgramHosts
    from partita.sim.programs.listener import Listener


class Process:
    metrics: OwnMetrics | None = None

    def __init__(
        self, hosts: ProgramHosts, incarnation: Incarnation, boot: Boot, entry: Entry
    ) -> None:
        self.hosts, self.incarnation, self.boot, self.view = hosts, incarnation, boot, boot.view
        self.program, self.contract, self.variables = hosts.script, hosts.contract, entry.env
        self.port = hosts.places[incarnation.node].port
        self.kernel: Kernel = Kernel(hosts.scheduler, self, self._note_escaped)
        self.clock: Clock = Clock(self.kernel, incarnation.node)
        self.detailed = hosts.detailed
        self.thread_numbers: count[int] = count(1)
        self.pool_numbers: count[int] = count()
        self.signal_handlers: dict[int, object] = {}
        self.is_ending = False
        """Its main thread has returned."""
        self.serials: count[int] = count(1)
        """Objects hash by these, so that sets of them iterate alike in every run."""
        self.bound_ports: dict[int, Listener] = {}
        self.listeners: dict[int, Listener] = {}
        self.connections: dict[object, Connection] = {}
        self.open_calls: dict[Outgoing, ChannelCore] = {}
        self.executors: list[ThreadPoolExecutor] = []
        self.at_exit: list[tuple[Callable[..., object], Any, Any]] = []
        self.main_thread = Thread.of(self, "MainThread", daemon=False)
        self.live_threads = {self.main_thread: None}
        preemption = hosts.preemption
        self.loader = ProgramLoader(self, entry, by_line=bool(preemption and preemption.by_line))
        self.monotonic: Callable[[], float] = hosts.now
        self._unaccepted: list[Incoming] = []
        self._unfinished_lines = ["", "", ""]

    @cached_property
    def choices(self) -> Stream:
        return self.hosts.choices.stream("process {}", self.view.id)

    @cached_property
    def _output(self) -> Output:
        return Output(self.hosts.fabric.setup, self.incarnation)

    def start(self) -> None:
        self.kernel.spawn(self._main, "MainThread", self.main_thread)

    def _main(self) -> None:
        """As in Python, the process ends once all threads but the daemons have."""
        ending: BaseException | None = None
        try:
            self.loader.run_main()
        except ProcessEnded:
            raise
        except BaseException as error:
            ending = error
            if not isinstance(error, SystemExit):
                self._try(self.loader.show_error, error)
        self.is_ending = True
        for executor in self.executors:
            executor.drain()
        self.main_thread.finish()
        while others := [t for t in self.live_threads if t.is_alive() and not t.daemon]:
            others[0].join()
        while self.at_exit:
            function, args, keywords = self.at_exit.pop()
            self._try(partial(function, *args, **keywords))
        self._end(ending)

    def _try(self, function: Callable[..., object], *args: object) -> None:
        try:
            function(*args)
        except SystemExit:
            pass
        except Exception as error:
            self.print_exception(error, "")

    def _end(self, error: BaseException | None) -> None:
        if error:
            found = blame.describe(error, self.program)
            what = (
                found.message
                if found.kind == "exit"
                else f"the node's process ended: {found.message}"
            )
            self._exit(what, found.frames)
        self._exit("the node's process ended with status 0, as its main thread returned", ())

    def _exit(self, message: str, frames: tuple[Frame, ...]) -> NoReturn:
        """A first start that fails is left to real processes, which explain it in full."""
        if not (self.incarnation.number or self.port in self.listeners):
            place = f"{frames[-1]}: " if frames else ""
            self.hosts.give_up(
                f"node {self.view.id} does not start in the simulator ({place}{message})"
            )
        else:
            if not self.incarnation.loaded:
                self.remark("starts again")
            self.incarnation.fail(Blame("exit", message, frames))
        self.kernel.kill()
        raise ProcessEnded

    # What libraries ask of the running node.

    def now(self) -> float:
        return self.boot.epoch_s + self.clock.read()

    def run_time(self) -> float:
        return self.hosts.scheduler.queue.now

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        if seconds:
            self.kernel.wait("the end of a sleep", self.clock.outlast(seconds))
        else:
            self.kernel.give_way()

    def exit(self, status: int) -> NoReturn:
        ending = blame.exited(status, blame.stack(self.program, sys._getframe()))
        self._exit(ending.message, ending.frames)

    def escape(self, what: str) -> NoReturn:
        if not self.kernel.dead:
            place = self.program.where(sys._getframe()) or "the program"
            self.hosts.give_up(f"{place} uses {what}")
        raise ProcessEnded

    def write_output(self, descriptor: int, text: str) -> None:
        if self.kernel.dead:
            return
        *lines, unfinished = (self._unfinished_lines[descriptor] + text).split("\n")
        self._unfinished_lines[descriptor] = unfinished[:MAX_MESSAGE_BYTES]
        for line in lines:
            (self._output.take_printed if descriptor == 1 else self._output.take_error)(line)

    def record_write(self, name: str, change: str = "written to") -> None:
        """Notes a change of the file with that name, which may set off a fault."""
        self.incarnation.output(self._record_write, storable(name))
        if self.detailed and self.incarnation.state == "crashed":
            self.remark(f"{self.where() or 'it'} had just {change} {storable(name)}")

    def remark(self, text: str) -> None:
        if self.detailed and not self.hosts.halted:
            self.hosts.fabric.record(Remark(self.run_time(), self.view.id, text))

    def _record_write(self, name: str) -> None:
        self.hosts.fabric.record(Write(self.run_time(), self.view.id, (name,)))
        self.incarnation.step("writes", name)

    def where(self) -> str:
        """The line of the program that is running, if the trace is to show it."""
        return self.program.where(sys._getframe()) if self.detailed else ""

    # Errors that do not end the process.

    def print_exception(self, error: BaseException, heading: str) -> None:
        """Prints the program's own part of a traceback."""
        lines = [heading, "Traceback (most recent call last):"]
        for frame in self.program.frames(walk_tb(error.__traceback__)):
            lines += [
                f'  File "{frame.file}", line {frame.line}, in {frame.function}',
                f"    {frame.text}",
            ]
        lines.append(blame.describe(error, self.program).message)
        self.write_output(2, "\n".join(lines) + "\n")

    def note_exception(self, what: str, error: BaseException) -> None:
        """For one that grpcio would pass over in silence."""
        found = blame.describe(error, self.program)
        place = f" at {found.frames[-1]}" if found.frames else ""
        self.incarnation.log(f"({what} raised {found.message.splitlines()[0]}{place})")

    def _note_escaped(self, error: BaseException) -> None:
        if not self.program.frames(walk_tb(error.__traceback__)):
            self.hosts.give_up(f"the simulator has met an error of its own ({error!r})")
        self.note_exception("a callback", error)

    # Servers.

    def listen(self, port: int, listener: Listener) -> None:
        self.listeners[port] = listener
        if port == self.port:
            self.hosts.ready(self)
            while self._unaccepted:
                listener.accept(self._unaccepted.pop(0))

    def accept(self, call: Incoming) -> None:
        if listener := self.listeners.get(call.port):
            listener.accept(call)
        else:
            self._unaccepted.append(call)
