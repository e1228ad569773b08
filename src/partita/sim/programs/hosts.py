"""The nodes of a simulated program: a process for each incarnation, and the calls between them."""

from __future__ import annotations

from functools import cached_property, lru_cache
from heapq import heapify

from partita.engine.backend import Listener
from partita.engine.calls.answers import record_answer
from partita.engine.calls.network import Network
from partita.engine.calls.parts import Part, Stream
from partita.engine.calls.peer_call import PeerCall
from partita.engine.fabric import Fabric
from partita.engine.incarnation import Incarnation
from partita.engine.launch import Place
from partita.model.choices import Choices
from partita.model.faults import Clock
from partita.model.setup import Boot, Setup
from partita.model.trace import Event, Failure, Invoke, Send, Trouble
from partita.model.units import plural
from partita.node import files
from partita.node.contract import contract_of
from partita.sim.loop import Scheduler
from partita.sim.programs.adapter import AdapterProcess
from partita.sim.programs.calls import Incoming, Outgoing
from partita.sim.programs.disk import DATA_DIR, ProgramFiles
from partita.sim.programs.kernel import Timer
from partita.sim.programs.preemption import Preempter
from partita.sim.programs.process import Process
from partita.sim.programs.script import NotPython, Script
from partita.sim.programs.waits import waits_of

_FIRST_PORT, _PORTS_PER_NODE = 20_000, 4
_CALLS_FIRST_S = 0.5
"""A node that calls a peer and does not listen for this long is waiting for the answer."""


class ProgramHosts:
    """With `detailed`, the trace also gets each send's line."""

    fabric: Fabric

    def __init__(
        self,
        scheduler: Scheduler,
        script: Script,
        setup: Setup,
        choices: Choices,
        listener: Listener,
        *,
        detailed: bool,
    ) -> None:
        self.scheduler, self.script, self.choices = scheduler, script, choices
        self.contract, self.preemption = contract_of(setup.api), setup.schedule.preemption
        self.detailed, self.halted = detailed, False
        self.places = _places(tuple(sorted(setup.views)))
        self._node_at = {place.port - 1: node for node, place in self.places.items()}
        self.taken_ports = self._node_at.keys()
        self.processes: dict[Incarnation, Process] = {}
        self._queue, self._listener, self._rpcs = scheduler.queue, listener, script.rpcs(setup)
        self._files: dict[int, ProgramFiles] = {}
        self._start_s = 1_000.0
        """What the nodes' monotonic clocks read at time zero."""
        self._start_timers: dict[Incarnation, Timer] = {}
        self._adapter: AdapterProcess | None = None

    @cached_property
    def network(self) -> Network:
        return Network(self.fabric, self.choices, self)

    def give_up(self, reason: str) -> None:
        if not self.halted:
            self.fabric.trouble(reason)

    # The hosts, for the fabric.

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        program = self.script.solution.program
        assert program
        if self.halted:
            return
        if not self.script.needs_no_build:
            self.give_up("its `build` does more than run protoc and install gRPC")
            return
        try:
            launch, entry = self.script.launch(boot, self.places)
        except NotPython as command:
            self.give_up(f"its command is `{command}`")
            return
        if program.adapter and not self._adapter:
            self._adapter = AdapterProcess(self, boot, program.adapter)
        self.processes[incarnation] = process = Process(self, incarnation, boot, entry)
        if incarnation.node not in self._files:
            self._files[incarnation.node] = ProgramFiles(self.script, files.new_root())
            for name, text in launch.files.items():
                self._files[incarnation.node].put(name, text.encode())
        files.assign(process, self._files[incarnation.node])
        if self.preemption:
            process.kernel.preempt_as(Preempter(process, self.preemption))
        process.start()
        timeout_s = program.start_timeout_s
        self._start_timers[incarnation] = process.kernel.call_later(
            timeout_s, lambda: self._look_at_port(process)
        )
        if boot.bounded and incarnation.number:  # No call to a live node may fail there.
            for each in self.processes.values():
                for connection in each.connections.values():
                    if connection.node == incarnation.node:
                        connection.retry_now()

    def _look_at_port(self, process: Process) -> None:
        if process.port not in process.listeners and not process.kernel.halted:
            self.give_up(f"node {process.view.id} does not listen on its PORT")

    def ready(self, process: Process) -> None:
        if process.port in process.listeners:
            self._start_timers[process.incarnation].action = None
        if not process.incarnation.loaded:
            self.fabric.loaded(process.incarnation)

    def begin(self, incarnation: Incarnation) -> None:
        """Time zero is when all nodes listen, however long their start has taken."""
        queue = self._queue
        if not incarnation.number and (took_s := queue.now):
            queue.entries[:] = [(entry[0] - took_s, *entry[1:]) for entry in queue.entries]
            heapify(queue.entries)
            queue.now, self._start_s = 0.0, self._start_s + took_s

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        self.network.deliver(send)

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        if self._adapter:
            self._adapter.invoke(incarnation, invoke)
            return
        process, setup = self.processes[incarnation], self.fabric.setup
        call, replies = Incoming(process, process.port, client_call=invoke.call), list[bytes]()

        def hear(part: Part) -> None:
            if part.message is not None:
                replies.append(part.message)
            if part.end:
                record_answer(setup, incarnation, invoke, replies, part.code, part.details)

        call.on_part = hear
        incarnation.serving(invoke.call)
        call.send(Part((f"/{setup.api.client_service}/{invoke.rpc}", (), None), invoke.data, True))

    def changed(self, incarnation: Incarnation) -> None:
        if (process := self.processes.get(incarnation)) is None:
            return
        if incarnation.state == "paused":
            process.kernel.pause()
        elif incarnation.state == "running":
            process.kernel.resume()
        else:
            process.kernel.kill()
            if self.detailed:
                for name, size in self._files[incarnation.node].drop_buffers().items():
                    process.remark(f"loses {plural(size, 'unflushed byte')} of {name}")
            self.network.crashed(incarnation)
            if self._adapter:
                self._adapter.node_crashed(incarnation)
            for call in list(process.open_calls):
                call.reset()
            for each in self.processes.values():
                for connection in each.connections.values():
                    connection.peer_crashed(incarnation)

    def set_clock(self, incarnation: Incarnation, clock: Clock) -> None:
        self.fabric.trouble("the clock of an ordinary program cannot be set")

    def notice(self, event: Event) -> None:
        if isinstance(event, Failure | Trouble) and not self.halted:
            self.halted = True
            for incarnation, process in self.processes.items():
                incarnation.silence()
                process.kernel.kill()
            if self._adapter:
                self._adapter.kernel.kill()
        self._listener(event)

    def audit(self) -> None:
        if not (
            self.detailed
            or any(incarnation.calls for incarnation in self.fabric.incarnations.values())
        ):
            return
        for incarnation in self.fabric.incarnations.values():
            if incarnation.state in ("running", "paused"):
                for waiting in waits_of(self.processes[incarnation], self._queue.now):
                    self.fabric.record(waiting)

    def calm(self) -> None:
        self.preemption = None
        for process in self.processes.values():
            process.kernel.stop_preempting()

    def close(self) -> None:
        for incarnation, process in self.processes.items():
            incarnation.silence()
            process.kernel.kill()
        for process in self.processes.values():
            process.kernel.unwind()
        if self._adapter:
            self._adapter.kernel.kill()
            self._adapter.kernel.unwind()

    # The nodes, for their calls.

    def now(self) -> float:
        return self._start_s + self._queue.now

    def open_stream(self, target: Incarnation, caller: int) -> Stream:
        process = self.processes[target]
        return Incoming(process, process.port, caller)

    def catch_up(self, incarnation: Incarnation) -> None:
        """A simulated node's output is recorded as it is written."""

    output = staticmethod(Incarnation.output)

    def note_handling(self, seconds: float) -> None:
        """No machine can be too busy here."""

    def node_at(self, port: int, caller: Process) -> int:
        """The node whose address has that port, or 0."""
        if self._node_at.get(port - 1, caller.view.id) != caller.view.id:
            caller.escape("the PORT of another node in place of its address")
        return self._node_at.get(port, 0)

    def carry(self, caller: Process, call: Outgoing, node: int, port: int) -> None:
        """Connects a call to a node's address or, for node 0, to a port of the caller's own."""
        if node:
            incarnation = caller.incarnation
            PeerCall(
                self.network, self._rpcs.find(call.path), incarnation, node, call, call.timeout_s
            )
            if not incarnation.loaded:
                caller.kernel.call_later(_CALLS_FIRST_S, lambda: self.ready(caller))
        else:
            served = Incoming(caller, port)
            call.on_part, call.on_reset, served.on_part = served.send, served.reset, call.send
        call.connect()


@lru_cache(maxsize=1024)
def _places(nodes: tuple[int, ...]) -> dict[int, Place]:
    ports = {node: _FIRST_PORT + _PORTS_PER_NODE * index for index, node in enumerate(nodes)}
    return {
        node: Place(f"127.0.0.1:{port}", port + 1, port + 2, DATA_DIR)
        for node, port in ports.items()
    }
