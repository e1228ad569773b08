"""Marks each part of a cluster with its owner, so that no list of the parts has to be kept.

Containers and networks carry the claim as a label, processes in their environment, and the state
folder as a file.
"""

import json
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil

from partita.cluster.machines import state_folder

VARIABLE = "PARTITA_CLAIM"
_FILE = "claim.json"


@dataclass(frozen=True)
class Owner:
    """The user, machine and state folder that a cluster belongs to."""

    user: str
    host: str
    """Within which process ids have a meaning. Several can share one Docker daemon."""
    state: str
    """The folder that holds each cluster's state folder."""

    @classmethod
    def me(cls) -> Self:
        host = socket.gethostname()
        with suppress(OSError):
            host += f" {Path('/proc/self/ns/pid').readlink()}"
        return cls(psutil.Process().username(), host, str(state_folder("")))

    def __str__(self) -> str:
        return f"{self.user} on {self.host.split()[0]}, with state in {self.state}"


@dataclass(frozen=True)
class Claim:
    """A cluster's name and owner, and the harness process that made it."""

    name: str
    standing: bool
    owner: Owner
    harness_pid: int
    harness_start_s: float

    @classmethod
    def new(cls, name: str, *, standing: bool) -> Self:
        return cls(name, standing, Owner.me(), os.getpid(), _start_s(os.getpid()))

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        try:
            data = json.loads(text or "")
            return cls(**data | {"owner": Owner(**data["owner"])})
        except (ValueError, TypeError, KeyError):
            return None

    @classmethod
    def of_folder(cls, name: str) -> Self | None:
        try:
            return cls.parse((state_folder(name) / _FILE).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None

    def __str__(self) -> str:
        return json.dumps(asdict(self))

    @property
    def environment(self) -> dict[str, str]:
        """The variables that mark a process as the cluster's.

        Its temporary files then go with the state folder.
        """
        return {VARIABLE: str(self), "TMPDIR": str(self._scratch)}

    @property
    def _scratch(self) -> Path:
        return state_folder(self.name) / "tmp"

    def make_folder(self) -> None:
        self._scratch.mkdir(parents=True, exist_ok=True)
        (state_folder(self.name) / _FILE).write_text(str(self), encoding="utf-8")

    @contextmanager
    def on_all_that_starts(self) -> Iterator[None]:
        """Claims the programs and temporary files of this block: Compose, pip, build contexts.

        That changes the whole process, so no other thread may start any meanwhile.
        """
        before, tempdir = {key: os.environ.get(key) for key in self.environment}, tempfile.tempdir
        try:
            os.environ.update(self.environment)
            tempfile.tempdir = str(self._scratch)
            yield
        finally:
            tempfile.tempdir = tempdir
            for key, value in before.items():
                if value is None:
                    os.environ.pop(key, None)
                else:
                    os.environ[key] = value

    def harness_lives(self) -> bool:
        """Returns whether the harness still runs. Only the owner's host can tell."""
        try:
            if psutil.Process(self.harness_pid).status() == psutil.STATUS_ZOMBIE:
                return False
            return abs(_start_s(self.harness_pid) - self.harness_start_s) < 2
        except psutil.Error:  # The system may hide other users' processes.
            return psutil.pid_exists(self.harness_pid)


def _start_s(pid: int) -> float:
    """Returns when a process started, which tells it from a later one with the same id.

    On Linux it counts from the boot, since the date moves with the clock.
    """
    zero_s = psutil.boot_time() if sys.platform == "linux" else 0
    return round(psutil.Process(pid).create_time() - zero_s, 2)
