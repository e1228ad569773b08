"""Simulates the process of one boot of a node: its clock, its output and its exit."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import count
from traceback import walk_tb
from typing import TYPE_CHECKING, NoReturn

from partita.engine.calls.output import Output
from partita.engine.incarnation import Incarnation
from partita.model.choices import Stream
from partita.model.limits import MAX_MESSAGE_BYTES
from partita.model.setup import Boot
from partita.model.trace import Blame, Frame, Remark, Write
from partita.node import blame
from partita.node.loader import Loader
from partita.node.log import storable
from partita.sim.programs.clock import Clock
from partita.sim.programs.kernel import Kernel, ProcessEnded
from partita.sim.programs.machine import Machine

if TYPE_CHECKING:
    from partita.node.own_metrics import OwnMetrics


class Process:
    """What the operating system gives a process.

    `ThreadedProcess`, `GrpcProcess` and `ProgramProcess` each add one layer of a Python program's
    state to it, in that order.
    """

    loader: Loader
    variables: Mapping[str, str]
    metrics: OwnMetrics | None = None

    def __init__(self, machine: Machine, incarnation: Incarnation, boot: Boot) -> None:
        self.machine, self.incarnation, self.boot = machine, incarnation, boot
        self.view = boot.view
        self.program = machine.script
        self.contract = machine.contract
        self.detailed = machine.detailed
        self.port = machine.places[incarnation.node].port
        self.has_listened = False
        """A server of its own has started on its port."""
        self.kernel: Kernel = Kernel(machine.scheduler, self, self._note_escaped)
        self.clock: Clock = Clock(self.kernel, incarnation.node)
        self.monotonic: Callable[[], float] = machine.now
        self.signal_handlers: dict[int, object] = {}
        self.serials: count[int] = count(1)
        """Objects hash by these, so that sets of them iterate alike in every run."""
        self.task_numbers: count[int] = count(1)
        self._unfinished_lines = ["", "", ""]

    @cached_property
    def choices(self) -> Stream:
        return self.machine.choices.stream("process {}", self.view.id)

    @cached_property
    def _output(self) -> Output:
        return Output(self.machine.fabric.setup, self.incarnation)

    def _exit(self, message: str, frames: tuple[Frame, ...]) -> NoReturn:
        """Ends the process. A failed first start is left to real processes to explain."""
        if not (self.incarnation.number or self.has_listened):
            place = f"{frames[-1]}: " if frames else ""
            self.machine.give_up(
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
        return self.machine.scheduler.queue.now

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
        """Takes the run out of the simulator, because the program uses `what`."""
        if not self.kernel.dead:
            place = self.program.where(sys._getframe()) or "the program"
            self.machine.give_up(f"{place} uses {what}")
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
        if self.detailed and not self.machine.halted:
            self.machine.fabric.record(Remark(self.run_time(), self.view.id, text))

    def _record_write(self, name: str) -> None:
        self.machine.fabric.record(Write(self.run_time(), self.view.id, (name,)))
        self.incarnation.step("writes", name)

    def where(self) -> str:
        """Returns the program's line that is running, if the trace is to show it."""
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
        """Logs an exception that grpcio would pass over in silence."""
        found = blame.describe(error, self.program)
        place = f" at {found.frames[-1]}" if found.frames else ""
        self.incarnation.log(f"({what} raised {found.message.splitlines()[0]}{place})")

    def _note_escaped(self, error: BaseException) -> None:
        if not self.program.frames(walk_tb(error.__traceback__)):
            self.machine.give_up(f"the simulator has met an error of its own ({error!r})")
        self.note_exception("a callback", error)
