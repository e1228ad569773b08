"""Runs a cluster as local processes, with gRPC on loopback and real signals."""

import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import Any, Self

import psutil

from partita.cluster import process_parts, program_folder
from partita.cluster.claim import Claim
from partita.cluster.interpreters import executable
from partita.cluster.machines import UNGUARDED, ClusterSpec, Guard, state_folder
from partita.cluster.wire import seat_secret
from partita.model.errors import MachineError

_HUB = "hub"


class Processes:
    """The `Machines` of the `process` backend.

    All state is in one folder, so that any later command can take the cluster over.
    """

    backend = "process"
    slots: int | None = None
    prometheus: str | None = None
    grafana: str | None = None

    def __init__(
        self, name: str, mark: str, token: str, address: str, python: str = "", scratch: str = ""
    ) -> None:
        self.name, self.token, self.address = name, token, address
        self._folder, self._python = state_folder(name), python
        self._scratch = scratch
        """A folder outside the state folder, for a program that runs as another user."""
        self._mark = mark
        """On each process's command line: a pid alone may have passed to a stranger."""
        self._children: list[subprocess.Popen[bytes]] = []
        self._guard = UNGUARDED

    @classmethod
    def create(
        cls,
        claim: Claim,
        seats: Iterable[int],
        guard: Guard,
        spec: ClusterSpec,
        say: Callable[[str], None],
    ) -> Self:
        mark = f"partita-{claim.name}-{secrets.token_hex(4)}"
        scratch = f"/tmp/{mark}" if spec.program and guard.user is not None else ""
        self = cls(claim.name, mark, secrets.token_hex(16), "", spec.python, scratch)
        self._guard = guard
        self._folder.mkdir(exist_ok=True)
        self._save()
        env = {"PARTITA_TOKEN": self.token, "PARTITA_LISTEN": "127.0.0.1:0"}
        if guard.user is None:  # Or the page would tell code that is not trusted of every fault.
            env["PARTITA_HUB_METRICS_PORT"] = "0"
        module = "partita.cluster.hub"
        if spec.program:  # Its hub starts the nodes itself.
            root = Path(scratch or self._folder / "programs")
            root.mkdir(mode=0o711)
            program_folder.prepare(spec.program, root / "program", guard, say, claim.environment)
            env["PARTITA_PROGRAM_ROOT"] = str(root)
            env["PARTITA_PROGRAM_USER"] = "" if guard.user is None else str(guard.user)
            # Its forks only start commands, and gRPC's fork handlers can crash before they do.
            env["GRPC_ENABLE_FORK_SUPPORT"] = "0"
            module, seats = "partita.cluster.local_hub", ()
        hub = self._spawn(_HUB, module, env, stdout=subprocess.PIPE)
        assert hub.stdout
        with hub.stdout:
            port = hub.stdout.readline().decode().strip()
        if not port:
            raise MachineError(f"the hub did not start: {self._log(_HUB).strip()[-300:]}")
        self.address = f"127.0.0.1:{port}"
        self._save()
        for seat in seats:
            self.launch(seat)
        return self

    @classmethod
    def find(cls, name: str) -> Self | None:
        try:
            return cls(name, **json.loads((state_folder(name) / "processes.json").read_bytes()))
        except FileNotFoundError:
            return None

    def kill_all(self) -> None:
        members = (self._process(file.stem) for file in self._folder.glob("*.pid"))
        process_parts.kill(list(filter(None, members)))
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def published(self, port: int) -> int:
        return port

    def launch(self, seat: int) -> None:
        self.kill(seat)
        env = {
            "PARTITA_HUB": self.address,
            "PARTITA_SEAT": str(seat),
            "PARTITA_SECRET": seat_secret(self.token, seat),
            "PARTITA_LISTEN": "127.0.0.1",
            **self._guard.environment,
        }
        self._spawn(str(seat), "partita.node", env, **self._guard.process_options)

    def kill(self, seat: int) -> None:
        if process := self._process(str(seat)):
            process_parts.kill([process])
        while self._process(str(seat)):  # Until it has been collected, if it is our child.
            sleep(0.002)

    def pause(self, seat: int) -> None:
        self._signal(str(seat), psutil.Process.suspend)

    def resume(self, seat: int) -> None:
        self._signal(str(seat), psutil.Process.resume)

    def hub_lives(self) -> bool:
        return self._process(_HUB) is not None

    def printed(self, seat: int, since_s: float = 0) -> str:
        return ""  # A Node's lines are in the trace.

    def exit_output(self, seat: int | None) -> str | None:
        member = _HUB if seat is None else str(seat)
        return None if self._process(member) else self._log(member)

    def _save(self) -> None:
        state = {
            "mark": self._mark,
            "token": self.token,
            "address": self.address,
            "python": self._python,
            "scratch": self._scratch,
        }
        _write(self._folder / "processes.json", json.dumps(state))

    def _spawn(
        self, member: str, module: str, env: dict[str, str], **options: Any
    ) -> subprocess.Popen[bytes]:
        if claim := Claim.of_folder(self.name):
            env = claim.environment | env
        with (self._folder / f"{member}.log").open("wb") as log:
            child = subprocess.Popen(
                [executable(self._python), "-P", "-m", module, self._mark],
                env={**os.environ, "PYTHONHASHSEED": "0", **env},
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options},
            )
        self._children.append(child)
        _write(self._folder / f"{member}.pid", str(child.pid))
        return child

    def _process(self, member: str) -> psutil.Process | None:
        self._children = [child for child in self._children if child.poll() is None]
        with suppress(FileNotFoundError, psutil.Error):
            process = psutil.Process(int((self._folder / f"{member}.pid").read_bytes()))
            ours = any(child.pid == process.pid for child in self._children)
            if ours or self._mark in process.cmdline():
                return process
        return None

    def _signal(self, member: str, send: Callable[[psutil.Process], None]) -> None:
        if process := self._process(member):
            with suppress(psutil.NoSuchProcess):
                send(process)
            for child in process_parts.descendants([process]):
                with suppress(psutil.Error):
                    send(child)

    def _log(self, member: str) -> str:
        return (self._folder / f"{member}.log").read_bytes()[-20_000:].decode(errors="replace")


def _write(path: Path, text: str) -> None:
    """Writes a file whole or not at all, since the writer may be killed."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
