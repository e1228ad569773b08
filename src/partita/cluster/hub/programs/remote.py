"""Runs an ordinary program's nodes in containers: one container a seat, shared by all runs.

A container has no network but its loopback. Its supervisor makes sockets there and passes them to
the hub, so the socket on which a connection arrives tells which node is calling.
"""

import asyncio
import errno
import json
import os
import resource
import signal
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

from partita.cluster.hub.programs.deployment import Accept, CannotStart
from partita.cluster.hub.programs.supervisors import TIMEOUT_S, Refused, Supervisor, gone
from partita.cluster.spawn import why_not_started
from partita.cluster.supervisor.protocol import LOOPBACK, Packet, data_dir
from partita.engine.launch import PLACEHOLDER, Launch, Place
from partita.model.codec import from_json
from partita.model.program import Program
from partita.node import channel

_PORTS = range(10_000, 32_000)  # Linux gives outgoing connections higher ones.
_PORT_ATTEMPTS = 5
_MACHINE_ERRORS = (errno.EAGAIN, errno.ENOMEM, errno.ENOSPC, errno.EMFILE, errno.ENFILE)


@dataclass(frozen=True)
class Settings:
    """What the hub is told of a program's containers when it starts."""

    seats: Sequence[int]
    slots: int
    port: int
    """The program's fixed port, or 0."""
    command: Sequence[str]
    env: Mapping[str, str]
    """The command and the variables are the image's own, with placeholders."""


class RemoteDeployer:
    """Gives each run one of the slots that every container has."""

    def __init__(self, encoded_settings: str) -> None:
        """Also lifts the limit on open files, since runs need many sockets."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        settings: Settings = from_json(Settings, encoded_settings)
        self._settings = settings
        self._supervisors = {
            seat: Supervisor(channel.SEAT_SOCKETS.format(seat)) for seat in settings.seats
        }
        self._free_slots: asyncio.Queue[int] = asyncio.Queue()
        for slot in range(settings.slots):
            self._free_slots.put_nowait(slot)
        self._ports = cycle(port for port in _PORTS if port != settings.port)

    async def open(self, seats: Mapping[int, int], accept: Accept) -> "RemoteDeployment":
        """Waits for a free slot. Raises OSError if a container has failed."""
        supervisors = {node: self._supervisors[seat] for node, seat in seats.items()}
        slot = await self._free_slots.get()
        deployment = RemoteDeployment(self._settings, supervisors, slot, self._free_slots)
        try:
            await deployment.prepare(self._ports, accept)
        except BaseException:
            await deployment.close()
            raise
        return deployment


class RemoteDeployment:
    """One run's slot in the container of each of its nodes."""

    def __init__(
        self,
        settings: Settings,
        supervisors: Mapping[int, Supervisor],
        slot: int,
        free_slots: asyncio.Queue[int],
    ) -> None:
        self.places: Mapping[int, Place] = {}
        self._settings, self._supervisors = settings, supervisors
        self._slot, self._free_slots = slot, free_slots
        self._listeners: list[socket.socket] = []
        self._processes: dict[int, RemoteProcess] = {}
        self._direct_calls: set[tuple[int, int]] = set()
        self._closing: asyncio.Task[None] | None = None

    async def prepare(self, ports: Iterator[int], accept: Accept) -> None:
        for attempts_left in reversed(range(_PORT_ATTEMPTS)):
            self.places = {
                node: Place(
                    f"{LOOPBACK}:{next(ports)}",
                    self._settings.port or next(ports),
                    next(ports),
                    data_dir(self._slot),
                )
                for node in self._supervisors
            }
            try:
                await self._listen(accept)
                break
            except Refused as refusal:  # A program in another slot may listen anywhere.
                self._stop_listening()
                if refusal.errno != errno.EADDRINUSE or not attempts_left:
                    raise
        await asyncio.gather(*(each.ask("open", self._slot) for each in self._supervisors.values()))

    def own_address(self, node: int) -> str:
        return ""  # Its container has no network.

    def complete(self, program: Program) -> Program:
        templates = {k: text for k, text in self._settings.env.items() if PLACEHOLDER.search(text)}
        program = replace(program, env={**templates, **program.env})
        if program.command:
            return program
        command = tuple(self._settings.command)
        if len(command) == 3 and command[:2] == ("/bin/sh", "-c"):  # Docker's shell form.
            return replace(program, command=command[2:], shell=True)
        return replace(program, command=command, shell=False)

    async def start(self, node: int, launch: Launch) -> "RemoteProcess":
        if earlier := self._processes.get(node):
            await earlier.kill()
        if self._closing:
            raise ConnectionError("the run has ended")
        request = {
            "command": launch.command,
            "env": {**self._settings.env, **launch.env},
            "files": {} if earlier else dict(launch.files),
        }
        self._processes[node] = process = RemoteProcess(self._supervisors[node], self._slot)
        try:
            await process.start(request)
        except Refused as refusal:
            if refusal.errno in _MACHINE_ERRORS:
                raise
            error = OSError(refusal.errno, refusal.strerror)  # Of the subclass for that number.
            raise CannotStart(why_not_started(launch.command, error)) from None
        return process

    async def direct_calls(self) -> list[tuple[int, int]]:
        return list(self._direct_calls)

    async def connect(self, node: int, port: int) -> socket.socket:
        _, sockets = await self._supervisors[node].ask("sockets", self._slot)
        try:
            for each in sockets:
                host = LOOPBACK if each.family == socket.AF_INET else "::1"
                with suppress(OSError):
                    await asyncio.get_running_loop().sock_connect(each, (host, port))
                    sockets.remove(each)
                    return each
        finally:
            for each in sockets:
                each.close()
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"nothing listens on port {port}")

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)  # Or a cancelled run would keep its slot for ever.

    async def _close(self) -> None:
        self._stop_listening()
        await asyncio.gather(*(process.kill() for process in self._processes.values()))
        for supervisor in self._supervisors.values():
            supervisor.tell("close", self._slot)
        self._free_slots.put_nowait(self._slot)

    async def _listen(self, accept: Accept) -> None:
        """Listens on every node's address, in every node's container.

        It also listens on the other nodes' own ports, to notice a program that calls those.
        """
        loop = asyncio.get_running_loop()
        for caller, supervisor in self._supervisors.items():
            takers: dict[int, Callable[[socket.socket], None]] = {}
            for target, place in self.places.items():
                takers[int(place.address.rpartition(":")[2])] = partial(accept, caller, target)
                if place.port != self.places[caller].port:
                    takers[place.port] = partial(self._refuse_direct_call, caller, target)
            _, listeners = await supervisor.ask("listen", self._slot, ports=list(takers))
            self._listeners += listeners
            for take, listener in zip(takers.values(), listeners, strict=False):
                loop.add_reader(listener, _accept_one, listener, take)

    def _refuse_direct_call(self, caller: int, target: int, connection: socket.socket) -> None:
        self._direct_calls.add((caller, target))
        connection.close()

    def _stop_listening(self) -> None:
        while self._listeners:
            asyncio.get_running_loop().remove_reader(listener := self._listeners.pop())
            listener.close()


class RemoteProcess:
    """A node's process, which the supervisor in its container starts and signals."""

    stdout: int
    stderr: int

    def __init__(self, supervisor: Supervisor, slot: int) -> None:
        self._supervisor, self._slot = supervisor, slot
        self._ended = asyncio.Event()
        self._ending: Packet | None = None

    async def start(self, request: Packet) -> None:
        with ExitStack() as passed, ExitStack() as kept:
            # In a file, since a packet may be too small for it.
            file = passed.enter_context(os.fdopen(os.memfd_create("launch"), "w+b"))
            file.write(json.dumps(request).encode())
            file.seek(0)
            (self.stdout, output), (self.stderr, errors) = pipes = os.pipe(), os.pipe()
            for reading, writing in pipes:
                kept.callback(os.close, reading)
                passed.callback(os.close, writing)
            self._supervisor.on_end[self._slot] = self._end
            try:
                await self._supervisor.ask("start", self._slot, [file.fileno(), output, errors])
            except OSError:
                self._end(None)
                raise
            kept.pop_all()

    async def wait(self) -> int:
        """Returns the exit status. Raises OSError if the machine ended it."""
        await self._ended.wait()
        if self._ending is None or not isinstance(status := self._ending.get("status"), int):
            raise gone()
        if self._ending.get("starved"):
            raise ConnectionError("the runs that share a node's container used up its memory")
        return status

    def send_signal(self, number: int) -> None:
        if not self._ended.is_set():
            self._supervisor.tell("signal", self._slot, number=number)

    async def kill(self) -> None:
        """Returns once none of its processes is left."""
        self.send_signal(signal.SIGKILL)
        try:
            await asyncio.wait_for(self._ended.wait(), TIMEOUT_S)
        except TimeoutError:
            self._supervisor.give_up()

    async def listening_ports(self) -> list[int]:
        with suppress(OSError):
            answer, _ = await self._supervisor.ask("ports", self._slot)
            ports = answer.get("ports")
            if isinstance(ports, list):
                return [port for port in ports if isinstance(port, int)]
        return []

    def _end(self, ending: Packet | None) -> None:
        if not self._ended.is_set():
            self._ending = ending
            self._ended.set()


def _accept_one(listener: socket.socket, take: Callable[[socket.socket], None]) -> None:
    try:
        connection, _ = listener.accept()
    except OSError:  # The caller has given up already.
        return
    connection.setblocking(False)
    take(connection)
