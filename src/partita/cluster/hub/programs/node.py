"""Runs one boot of one node of a program."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from partita.cluster.hub.programs import failures
from partita.cluster.hub.programs.deployment import CannotStart, Deployment, Process
from partita.cluster.hub.programs.http2 import Connection, Stream
from partita.cluster.hub.programs.pipes import PipedOutput
from partita.cluster.hub.tasks import checked
from partita.engine.fabric import Fabric
from partita.engine.incarnation import Incarnation
from partita.engine.launch import Launch
from partita.model.trace import Blame

CLIENT = 0
"""In place of a caller's id, for the harness's own calls."""

_PROBE = -1
"""The same for the connection that finds out whether the port answers."""
_POLL_S = 0.02
_GREETING_S = 0.25
_LOOK_EVERY_S = 1.0
_OTHER_PORT_S = 4.0
"""A process that listens only on another port for this long has the wrong one."""
_CALLS_FIRST_S = 0.5
"""A node that calls a peer and does not listen for this long is waiting for the answer."""
_LONGEST_START_S = 100.0
_FROM_OUTSIDE = (-15, -9)
"""The statuses of a process that SIGTERM or SIGKILL has ended."""


class Node:
    """A node's process, its output and the hub's connections to it."""

    def __init__(
        self,
        fabric: Fabric,
        incarnation: Incarnation,
        deployment: Deployment,
        touch: Callable[[], object],
        machine_was_full: Callable[[float], bool],
    ) -> None:
        """`touch` sets the fabric's time."""
        self.incarnation, self.id = incarnation, incarnation.node
        self.place = deployment.places[self.id]
        self.first_call_s: float | None = None
        self.ended = asyncio.Event()
        self._fabric, self._deployment, self._touch = fabric, deployment, touch
        self._machine_was_full = machine_was_full
        self._process: Process | None = None
        self._output: PipedOutput | None = None
        self._connections: dict[int, Connection] = {}
        self._listens = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, launch: Launch) -> None:
        """Starts the process, and returns when it has ended."""
        try:
            self._process = process = await self._deployment.start(self.id, launch)
        except CannotStart as error:
            self._fail(Blame("load-error", f"node {self.id} did not start: {error}"))
            return
        setup = self._fabric.setup
        self._output = output = PipedOutput(
            setup, self.incarnation, process.stdout, process.stderr, self._touch
        )
        if self.incarnation.state == "crashed":
            self.kill()
        waiting = checked(self._await_port(process, output))
        try:
            status = await process.wait()
        finally:
            waiting.cancel()
            output.close()
        self._touch()
        if self.incarnation.state == "crashed":
            return
        solution, words = setup.solution, output.last_words()
        if status in _FROM_OUTSIDE:
            self._fabric.trouble(f"node {self.id} was ended from outside, or ran out of memory")
        elif self._listens.is_set():
            self._fail(failures.blame_exit(solution, status, words))
        else:
            self._fail(
                failures.blame_early_exit(solution, self.id, self.place, launch, status, words)
            )

    def _fail(self, blame: Blame) -> None:
        self._touch()
        self.incarnation.fail(blame)

    async def _await_port(self, process: Process, output: PipedOutput) -> None:
        """Waits until the node's port answers, or blames the node.

        Time counts against the program only while the machine has a processor to spare.
        """
        program = self._fabric.setup.solution.program
        assert program
        began_s = looked_s = monotonic()
        idle_s = other_port_s = 0.0
        while not await self._port_answers():
            await asyncio.sleep(_POLL_S)
            now_s = monotonic()
            if self.first_call_s and now_s - self.first_call_s > _CALLS_FIRST_S:
                self._become_ready()
            if (took_s := now_s - looked_s) < _LOOK_EVERY_S or self.incarnation.state == "paused":
                continue
            looked_s, ports = now_s, []
            with suppress(OSError):  # Then `wait` raises it too.
                ports = await process.listening_ports()
            if not self._machine_was_full(took_s):
                idle_s += took_s
                others = set(ports) - {self.place.metrics_port}
                other_port_s += took_s if others and self.place.port not in others else 0
            if idle_s > program.start_timeout_s or other_port_s > _OTHER_PORT_S:
                words = output.last_words()
                self._fail(failures.blame_silence(self.id, self.place.port, ports, idle_s, words))
                return
            if now_s - began_s > max(_LONGEST_START_S, 2 * program.start_timeout_s):
                self._touch()
                self._fabric.trouble(f"the machine is too busy to start node {self.id}")
                return
        self._listens.set()
        self._become_ready()

    async def _port_answers(self) -> bool:
        """Returns whether an HTTP/2 server answers on the port, which being bound does not show."""
        connection = self._connections.get(_PROBE)
        if connection is None or connection.closed:
            self._connections[_PROBE] = connection = Connection()
            await self._connect(connection)
        try:
            await asyncio.wait_for(connection.greeted.wait(), _GREETING_S)
        except TimeoutError:
            return False
        answers = not connection.closed
        connection.close()
        return answers

    def _become_ready(self) -> None:
        self._touch()
        self.catch_up()
        if not self.incarnation.loaded:
            self._fabric.loaded(self.incarnation)

    def open_stream(self, caller: int) -> Stream:
        """Opens a call on this node.

        Each caller has a connection of its own, as it would without the hub.
        """
        connection = self._connections.get(caller)
        if connection is None or connection.closed:
            self._connections[caller] = connection = Connection()
            self._tasks.add(task := checked(self._connect_when_listening(connection)))
            task.add_done_callback(self._tasks.discard)
        return Stream(connection)

    async def _connect_when_listening(self, connection: Connection) -> None:
        await self._listens.wait()
        await self._connect(connection)

    async def _connect(self, connection: Connection) -> None:
        try:
            socket = await self._deployment.connect(self.id, self.place.port)
            await asyncio.get_running_loop().create_connection(lambda: connection, sock=socket)
        except OSError:
            connection.close()

    def catch_up(self) -> None:
        if self._output:
            self._output.catch_up()

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        for task in list(self._tasks):
            task.cancel()
        for connection in list(self._connections.values()):
            asyncio.get_running_loop().call_soon(connection.close)

    def send_signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)
