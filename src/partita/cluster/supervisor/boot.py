"""Starts, limits and signals one boot of one node, which is all the processes of one user id.

No process can leave its user id, so a signal reaches all of them however they fork or detach.
"""

import os
import resource
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from partita.cluster.spawn import write_files
from partita.cluster.supervisor import usage
from partita.cluster.supervisor.folders import ROOT_DESCRIPTOR, RunFolder
from partita.cluster.supervisor.protocol import Packet

_NICENESS = 10  # The supervisor must get its turn beside a program that spins.


class Limits(NamedTuple):
    """What one node may use."""

    memory_bytes: int
    processes: int
    file_bytes: int


class Boot:
    def __init__(
        self, uid: int, folder: RunFolder, launch: Packet, output: list[int], limits: Limits
    ) -> None:
        """Starts the command. Raises OSError or ValueError if it cannot be run."""
        self.uid, self._limits = uid, limits
        self._oom_kills = usage.oom_kills()
        self._killed = self._over_limit = self._starved = False
        for pipe in output:  # Or the program could not open /dev/stdout.
            os.fchown(pipe, uid, uid)
        with _acting_as(uid):  # An earlier boot may have left links to other places.
            write_files(folder.workdir, launch["files"])
            root = os.open(folder.root, os.O_PATH | os.O_DIRECTORY)
        os.dup2(root, ROOT_DESCRIPTOR)
        os.close(root)
        stdout, stderr = output
        self.process = subprocess.Popen(
            launch["command"],
            env={**folder.environment, "USER": f"node{uid}", **launch["env"]},
            cwd=folder.workdir,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[ROOT_DESCRIPTOR],
            start_new_session=True,
            user=uid,
            group=uid,
            extra_groups=[],
            preexec_fn=partial(_apply, limits),
        )
        self._errors = os.dup(stderr)

    def send_signal(self, number: int) -> None:
        self._killed |= number == signal.SIGKILL
        # This reaches each process of that user at once, and never process 1, which we are.
        with _acting_as(self.uid), suppress(ProcessLookupError):
            os.kill(-1, number)

    def check_memory(self, used_bytes: int) -> None:
        if used_bytes > self._limits.memory_bytes and not self._killed:
            self._over_limit = True
            self.send_signal(signal.SIGKILL)

    def first_process_ended(self, status: int, peak_bytes: int) -> None:
        """Kills the rest, as Docker does when a container's command ends."""
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if usage.oom_kills() > self._oom_kills:
            self.check_memory(peak_bytes)
            self._starved = not self._killed  # Another run may have taken the memory.
        self.send_signal(signal.SIGKILL)

    def finish(self) -> Packet:
        """Returns the packet that says how the boot ended. All its processes must be gone."""
        status = self.process.returncode
        if self._over_limit:
            status = 128 + signal.SIGKILL  # To the hub, the signal itself comes from outside.
            mebibytes = self._limits.memory_bytes >> 20
            words = f"\nthe node used more than its {mebibytes} MiB of memory\n"
            os.set_blocking(self._errors, False)
            with suppress(OSError):
                os.write(self._errors, words.encode())
        os.close(self._errors)
        return {"status": status, "starved": self._starved}


@contextmanager
def _acting_as(uid: int) -> Iterator[None]:
    """Changes the effective user for the block.

    The real user stays root, so that user's processes still cannot signal or trace this one.
    """
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def _apply(limits: Limits) -> None:
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_NPROC, (limits.processes, limits.processes))
    resource.setrlimit(resource.RLIMIT_FSIZE, (limits.file_bytes, limits.file_bytes))
