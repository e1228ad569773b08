"""Runs the nodes of an ordinary program as processes of this machine, on its loopback."""

import asyncio
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import psutil

from partita.cluster import local_sockets, spawn
from partita.cluster.claim import VARIABLE
from partita.cluster.hub.programs.deployment import Accept, CannotStart
from partita.engine.launch import Launch, Place
from partita.model.program import Program

_HOST = "127.0.0.1"
_HUB_SETTINGS = ("PYTHONHASHSEED", "GRPC_ENABLE_FORK_SUPPORT")
_PORTS = range(20_000, 32_000, 4)
"""Below those that systems give to outgoing connections. Whoever listens on one of these has the
next two as well, so that two hubs never give a node the same port."""
_PORT_TRIES = 200


def idle_s() -> float:
    """Returns how long this machine's processors have had nothing to do."""
    times = psutil.cpu_times()
    return times.idle + float(getattr(times, "iowait", 0))


class LocalDeployer:
    """Gives each run a folder and ports on this machine."""

    def __init__(self, root: Path, user: int | None) -> None:
        """`root` has the program in `program`. With a `user`, nodes run under that id."""
        self._root, self._user, self._numbers = root, user, count(1)

    async def open(self, seats: Mapping[int, int], accept: Accept) -> "LocalDeployment":
        folder = self._root / f"run-{next(self._numbers)}"
        deployment = LocalDeployment(
            self._root / "program", folder, list(seats), accept, self._user
        )
        await asyncio.to_thread(deployment.make_folders)
        return deployment


class LocalProcess:
    """One boot of a node, as a process in a session of its own."""

    def __init__(
        self, child: "subprocess.Popen[bytes]", stdout: int, stderr: int, user: int | None
    ):
        self.stdout, self.stderr, self._child, self._user = stdout, stderr, child, user
        self.pids = [child.pid]
        """Its own and its children's, as last seen."""
        self._ended, loop = asyncio.Event(), asyncio.get_running_loop()

        def watch() -> None:
            child.wait()
            spawn.signal_group(child.pid, signal.SIGKILL)
            with suppress(RuntimeError):  # The hub is ending.
                loop.call_soon_threadsafe(self._ended.set)

        threading.Thread(target=watch, daemon=True).start()

    @property
    def runs(self) -> bool:
        return self._child.returncode is None

    async def wait(self) -> int:
        await self._ended.wait()
        return self._child.returncode

    def send_signal(self, number: int) -> None:
        if self.runs:
            spawn.signal_group(self._child.pid, number)

    def find_children(self) -> None:
        self.pids = [pid for pid in psutil.pids() if _session_of(pid) == self._child.pid]

    def connections(self) -> list[tuple[int, int]]:
        self.find_children()
        return [each for pid in self.pids for each in local_sockets.connections(pid, self._user)]

    async def listening_ports(self) -> list[int]:
        return sorted({own for own, peer in await asyncio.to_thread(self.connections) if not peer})


class LocalDeployment:
    """The processes, listening sockets and folders of one run on this machine."""

    def __init__(
        self, program: Path, folder: Path, nodes: list[int], accept: Accept, user: int | None
    ) -> None:
        self._program, self._folder, self._accept, self._user = program, folder, accept, user
        self._processes: dict[int, LocalProcess] = {}
        self._listeners = {node: _listen() for node in nodes}
        self.places: dict[int, Place] = {}
        for node, listener in self._listeners.items():
            port, data = listener.getsockname()[1], folder / str(node) / "data"
            self.places[node] = Place(f"{_HOST}:{port}", port + 1, port + 2, str(data))
            asyncio.get_running_loop().add_reader(listener, self._take_connection, node)

    def make_folders(self) -> None:
        homes = [self._folder / str(node) for node in self.places]
        for home in homes:
            home.mkdir(parents=True)
            if self._user is not None:
                os.chown(home, self._user, self._user)
        spawn.call_as(self._user, spawn.make_folders, self._program, homes)

    def own_address(self, node: int) -> str:
        return f"{_HOST}:{self.places[node].port}"

    def complete(self, program: Program) -> Program:
        return program

    async def start(self, node: int, launch: Launch) -> LocalProcess:
        folder = self._folder / str(node)
        own = {"PATH": search_path(self._program, sys.executable), "TMPDIR": str(folder / "tmp")}
        env = {**dict(_inherited()), **own, **launch.env}
        if self._user is not None:
            env["HOME"] = launch.env.get("HOME", env["TMPDIR"])
        try:
            if launch.files and node not in self._processes:
                spawn.call_as(self._user, spawn.write_files, folder / "work", dict(launch.files))
            started = spawn.start(launch.command, env, folder / "work", self._user)
        except OSError as error:
            raise CannotStart(spawn.why_not_started(launch.command, error)) from None
        self._processes[node] = process = LocalProcess(*started, self._user)
        return process

    async def connect(self, node: int, port: int) -> socket.socket:
        for family, host in _own_hosts():
            with suppress(OSError):
                sock = socket.socket(family)
                sock.setblocking(False)
                try:
                    # This fails for an address that the machine no longer has, as that of a Docker
                    # network which was removed. The connection would then go to another host.
                    sock.bind((host, 0))
                    await asyncio.get_running_loop().sock_connect(sock, (host, port))
                except BaseException:
                    sock.close()
                    raise
                return sock
        raise ConnectionRefusedError(port)

    def _take_connection(self, target: int) -> None:
        with suppress(BlockingIOError, ConnectionError):
            sock, peer = self._listeners[target].accept()
            caller = self._caller(peer, sock.getsockname())
            if caller is None:
                for process in self._processes.values():
                    process.find_children()
                caller = self._caller(peer, sock.getsockname())
            self._accept(caller, target, sock)

    def _caller(self, peer: tuple[str, int], own: tuple[str, int]) -> int | None:
        nodes = {pid: n for n, each in self._processes.items() if each.runs for pid in each.pids}
        return nodes.get(local_sockets.holder(nodes, peer, own, self._user) or 0)

    async def direct_calls(self) -> list[tuple[int, int]]:
        nodes = {place.port: node for node, place in self.places.items()}
        processes = [(node, each) for node, each in self._processes.items() if each.runs]
        return await asyncio.to_thread(
            lambda: [
                (caller, nodes[port])
                for caller, process in processes
                for _, port in process.connections()
                if nodes.get(port, caller) != caller
            ]
        )

    async def close(self) -> None:
        for process in self._processes.values():
            process.send_signal(signal.SIGKILL)
        for listener in self._listeners.values():
            asyncio.get_running_loop().remove_reader(listener)
        try:
            for process in self._processes.values():
                await process.wait()
        finally:
            for listener in self._listeners.values():
                listener.close()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)


def _listen() -> socket.socket:
    """Listens on a port whose next two are free."""
    for port in random.sample(_PORTS, _PORT_TRIES):
        with suppress(OSError):
            for other in (port + 1, port + 2):
                socket.create_server((_HOST, other)).close()
            listener = socket.create_server((_HOST, port), backlog=1024)
            listener.setblocking(False)
            return listener
    raise OSError(f"no port is free from {_PORTS.start} to {_PORTS.stop}")


@cache
def _own_hosts() -> list[tuple[socket.AddressFamily, str]]:
    """Returns this machine's addresses. A program may listen on only one of them."""
    assigned = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    hosts = [each.address for each in assigned if each.family == socket.AF_INET]
    if sys.platform == "linux":
        hosts.append("127.0.1.1")  # Debian's for the host name.
    others = [(socket.AF_INET, host) for host in hosts if host != _HOST]
    return [(socket.AF_INET, _HOST), (socket.AF_INET6, "::1"), *others]


def tools_folder(program: Path) -> Path:
    """Returns the folder whose `python` and `python3` start the interpreter that has grpcio."""
    return program.with_name("tools")


def search_path(program: Path, python: str) -> str:
    """Returns the PATH of the build and the nodes of the program in that folder."""
    firsts = [tools_folder(program), Path(python).parent]
    return os.pathsep.join([*map(str, firsts), *os.get_exec_path()])


def _inherited() -> Iterator[tuple[str, str]]:
    """Yields the user's variables, without the hub's own and without proxies.

    A proxy would divert even loopback calls.
    """
    for name, value in os.environ.items():
        ours = name.startswith("PARTITA_") and name != VARIABLE
        if not (ours or name in _HUB_SETTINGS or name.lower().endswith("_proxy")):
            yield name, value


def _session_of(pid: int) -> int:
    with suppress(OSError):
        return os.getsid(pid)
    return 0
