"""Runs an instructor's adapter in the simulator, as a client process beside the nodes."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from types import ModuleType
from typing import Any, NoReturn, cast

import grpc

from partita.adapter import Target
from partita.engine.adapter import AdapterError, load
from partita.engine.adapter_run import AdapterRun
from partita.engine.calls.answers import record_closing
from partita.engine.calls.parts import Part
from partita.engine.calls.tunnel import Forward, Forwarded, Tunnel, as_text, from_text
from partita.engine.incarnation import Incarnation
from partita.model.program import Adapter
from partita.model.setup import Boot
from partita.model.trace import Invoke
from partita.node import files
from partita.node.ambient import outside_any_node
from partita.sim.programs.connections import GrpcProcess
from partita.sim.programs.kernel import KernelThread, ProcessEnded
from partita.sim.programs.loader import ProgramLoader
from partita.sim.programs.machine import Machine
from partita.sim.programs.program_process import ProgramProcess
from partita.sim.programs.script import Entry
from partita.sim.programs.stand_ins import overlay

_PAUSE_STEP_S, _LONGEST_PAUSE_S = 0.001, 0.1
"""Each further rpc of one call waits a step longer, so that a loop that polls lets time pass."""


class _StandardLibrary(ProgramLoader):
    """Gives the stand-ins that a program gets, and none of the program's own modules."""

    def is_own(self, top: str) -> bool:
        return False

    def module(self, name: str, fromlist: Sequence[str]) -> ModuleType:
        return self._import(name, fromlist=fromlist)


class AdapterProcess(ProgramProcess):
    """The adapter's process, which has no faults, no preemption and no recorded output.

    A mistake in the adapter takes the run out of the simulator. Real processes then report it,
    where no program can have forged it.
    """

    def __init__(
        self,
        machine: Machine,
        boot: Boot,
        adapter: Adapter,
        nodes: Mapping[Incarnation, GrpcProcess],
    ) -> None:
        """`boot` is that of any node."""
        entry = Entry(adapter.main, (), "", {})
        unrecorded = Incarnation(machine.fabric, boot.view.id, 0)
        unrecorded.silence()
        as_client = replace(boot, view=replace(boot.view, id=0))
        super().__init__(machine, unrecorded, as_client, entry, nodes.values())
        self._nodes = nodes
        self.loader = self._libraries = _StandardLibrary(self, entry, by_line=False)
        self._adapter = adapter
        self._addresses = {node: place.address for node, place in machine.places.items()}
        self._waiting: dict[KernelThread, Incarnation] = {}
        """The threads that wait for a reply, and the node that owes it."""

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        incarnation.serving(invoke.call)
        self.kernel.spawn(partial(self._call, incarnation, invoke), f"adapter {invoke.rpc}")

    def node_crashed(self, incarnation: Incarnation) -> None:
        for thread, callee in self._waiting.items():
            if callee is incarnation:
                thread.wake()

    def escape(self, what: str) -> NoReturn:
        self.machine.give_up(f"the adapter {self._adapter.main} uses {what}")
        raise ProcessEnded

    def exit(self, status: int) -> NoReturn:
        self.escape("os._exit")

    def write_output(self, descriptor: int, text: str) -> None:
        pass

    @cached_property
    def _run(self) -> AdapterRun:
        loaded = load(self._adapter, self.contract, self._library)
        return AdapterRun(loaded, self.contract, self.sleep)

    def _library(self, name: str, fromlist: Sequence[str]) -> ModuleType:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            return self._libraries.module(name, fromlist)
        if top not in ("google", "grpc", "partita"):
            self.escape(f"the library {top}")
        with files.real_paths(), outside_any_node():
            module = builtins.__import__(name, None, None, fromlist)
        return overlay(grpc, insecure_channel=self._own_channel) if module is grpc else module

    def _own_channel(self, *args: Any, **options: Any) -> NoReturn:
        self.escape("a channel of its own")

    def _call(self, incarnation: Incarnation, invoke: Invoke) -> None:
        setup, earlier_rpcs = self.machine.fabric.setup, count()

        def send(forward: Forward) -> Forwarded:
            self.sleep(min(next(earlier_rpcs) * _PAUSE_STEP_S, _LONGEST_PAUSE_S))
            return self._exchange(forward, invoke.call)

        target = Target(incarnation.node, cast(grpc.Channel, Tunnel(incarnation.node, send)))
        try:
            answer = self._run.call(target, invoke.rpc, invoke.data, self._addresses)
        except AdapterError as error:
            self.machine.give_up(str(error).rstrip("."))
            return
        closing = answer.closing(
            incarnation.node,
            invoke.call,
            invoke.rpc,
            optional=invoke.rpc in setup.optional_calls,
            may_fail=setup.calls_may_fail,
        )
        record_closing(incarnation, closing, standing=False)

    def _exchange(self, forward: Forward, client_call: int) -> Forwarded:
        """Makes one rpc, and blocks the current thread until all of its reply has come."""
        self.kernel.require_alive()
        incarnation, thread = self.machine.fabric.incarnations[forward.node], self.kernel.current
        assert thread
        if incarnation.state in ("crashed", "starting"):
            return Forwarded.from_dead_node(forward.node)
        node = self._nodes[incarnation]
        call = node.incoming(node.port, client_call=client_call)
        heard: list[Part] = []

        def hear(part: Part) -> None:
            if incarnation.state == "crashed":  # Its thread goes on until it next waits.
                return
            heard.append(part)
            if part.end:
                thread.wake()

        call.on_part, self._waiting[thread] = hear, incarnation
        parts = [Part(message=message) for message in forward.messages] or [Part()]
        parts[0].headers = forward.path, tuple(from_text(forward.metadata)), forward.timeout_s
        parts[-1].end = True
        for part in parts:
            call.send(part)
        in_time = call.finished or self.kernel.wait(call, forward.timeout_s)
        del self._waiting[thread]
        replies = tuple(part.message for part in heard if part.message is not None)
        if heard and (last := heard[-1]).end:
            return Forwarded(replies, last.code, last.details, as_text(last.trailers or ()))
        call.reset()
        if in_time:
            return Forwarded.from_dead_node(forward.node)
        return Forwarded(replies, "DEADLINE_EXCEEDED", "Deadline Exceeded")
