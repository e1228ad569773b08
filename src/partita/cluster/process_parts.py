"""Finds and kills the local processes of clusters, by the claim that they inherit."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from time import monotonic, sleep

import psutil

from partita.cluster.claim import VARIABLE, Claim
from partita.cluster.machines import state_folder
from partita.model.errors import MachineError

_TIMEOUT_S = 30


def claimed() -> Iterator[tuple[psutil.Process, Claim]]:
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if claim := Claim.parse(process.environ().get(VARIABLE)):
                yield process, claim


def remove(name: str) -> bool:
    """Kills every process of our cluster of that name, and returns whether there was any."""
    ours, found = (name, str(state_folder(""))), False
    while targets := [p for p, claim in claimed() if (claim.name, claim.owner.state) == ours]:
        kill(targets)
        found = True
    return found


def descendants(parents: Collection[psutil.Process]) -> set[psutil.Process]:
    """Returns the processes' descendants, and the orphans in the sessions that they lead."""
    pids = {parent.pid for parent in parents}
    children: dict[int, list[psutil.Process]] = {}
    for pid in set(psutil.pids()) - pids - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            leader = None if sys.platform == "win32" else os.getsid(pid)
            children.setdefault(leader if leader in pids else process.ppid(), []).append(process)
    found: set[psutil.Process] = set()
    while pids:
        born = children.pop(pids.pop(), [])
        found.update(born)
        pids.update(child.pid for child in born)
    return found


def kill(parents: Collection[psutil.Process]) -> None:
    """Kills processes and their descendants, stopped ones too, and waits until they have ended."""
    targets, deadline_s = [*parents, *descendants(parents)], monotonic() + _TIMEOUT_S
    for process in targets:
        with suppress(psutil.Error):
            process.kill()
    while targets := list(filter(_lives, targets)):
        if monotonic() > deadline_s:
            raise MachineError(f"process {targets[0].pid} cannot be killed.")
        sleep(0.002)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
