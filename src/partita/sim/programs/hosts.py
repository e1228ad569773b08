"""Runs the nodes of a simulated program, with a process for each incarnation."""

from functools import cached_property
from heapq import heapify

from partita.engine.backend import Listener
from partita.engine.calls.answers import record_answer
from partita.engine.calls.network import Network
from partita.engine.calls.parts import Part, Stream
from partita.engine.incarnation import Incarnation
from partita.model.choices import Choices
from partita.model.faults import Clock
from partita.model.setup import Boot, Setup
from partita.model.trace import Event, Failure, Invoke, Send, Trouble
from partita.model.units import plural
from partita.node import files
from partita.sim.loop import Scheduler
from partita.sim.programs.adapter import AdapterProcess
from partita.sim.programs.disk import ProgramFiles
from partita.sim.programs.machine import Machine
from partita.sim.programs.preemption import Preempter
from partita.sim.programs.program_process import ProgramProcess
from partita.sim.programs.script import NotPython, Script
from partita.sim.programs.waits import waits_of


class ProgramHosts(Machine):
    """Starts, signals and calls the processes of a program, as the fabric asks."""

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
        super().__init__(scheduler, script, setup, choices, detailed=detailed)
        self.processes: dict[Incarnation, ProgramProcess] = {}
        self._listener = listener
        self._files: dict[int, ProgramFiles] = {}
        self._adapter: AdapterProcess | None = None

    @cached_property
    def network(self) -> Network:
        return Network(self.fabric, self.choices, self)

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
            self._adapter = AdapterProcess(self, boot, program.adapter, self.processes)
        process = ProgramProcess(self, incarnation, boot, entry, self.processes.values())
        self.processes[incarnation] = process
        if incarnation.node not in self._files:
            self._files[incarnation.node] = ProgramFiles(self.script, files.new_root())
            for name, text in launch.files.items():
                self._files[incarnation.node].put(name, text.encode())
        files.assign(process, self._files[incarnation.node])
        if self.preemption:
            process.kernel.preempt_as(Preempter(process, self.preemption))
        process.start()
        process.expect_server_within(program.start_timeout_s)
        if boot.bounded and incarnation.number:  # No call to a live node may fail there.
            for each in self.processes.values():
                for connection in each.connections.values():
                    if connection.node == incarnation.node:
                        connection.retry_now()

    def begin(self, incarnation: Incarnation) -> None:
        """Moves time zero to now, when all nodes listen, however long their start has taken."""
        queue = self._queue
        if not incarnation.number and (took_s := queue.now):
            queue.entries[:] = [(due_s - took_s, *rest) for due_s, *rest in queue.entries]
            heapify(queue.entries)
            queue.now, self._start_s = 0.0, self._start_s + took_s

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        self.network.deliver(send)

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        if self._adapter:
            self._adapter.invoke(incarnation, invoke)
            return
        process, setup = self.processes[incarnation], self.fabric.setup
        call = process.incoming(process.port, client_call=invoke.call)
        replies: list[bytes] = []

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
            self._kill_all()
        self._listener(event)

    def audit(self) -> None:
        incarnations = self.fabric.incarnations.values()
        if not (self.detailed or any(each.calls for each in incarnations)):
            return
        for incarnation in incarnations:
            if incarnation.state in ("running", "paused"):
                for waiting in waits_of(self.processes[incarnation], self._queue.now):
                    self.fabric.record(waiting)

    def calm(self) -> None:
        self.preemption = None
        for process in self.processes.values():
            process.kernel.preempter = None

    def close(self) -> None:
        self._kill_all()
        for process in self.processes.values():
            process.kernel.unwind()
        if self._adapter:
            self._adapter.kernel.unwind()

    def _kill_all(self) -> None:
        for incarnation, process in self.processes.items():
            incarnation.silence()
            process.kernel.kill()
        if self._adapter:
            self._adapter.kernel.kill()

    # The nodes, for their calls.

    def open_stream(self, target: Incarnation, caller: int) -> Stream:
        process = self.processes[target]
        return process.incoming(process.port, caller)

    def catch_up(self, incarnation: Incarnation) -> None:
        """Does nothing, since a simulated node's output is recorded as it is written."""

    output = staticmethod(Incarnation.output)

    def note_handling(self, seconds: float) -> None:
        """Does nothing, since no machine can be too busy here."""
