"""Bringing real clusters up, finding them again and leaving nothing behind.

Docker's libraries are imported only where a Compose cluster may be involved.
"""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from filelock import FileLock

from partita.cluster.machines import Machines, state_folder
from partita.cluster.process import Processes
from partita.cluster.reaper import Reaper
from partita.model.errors import InputError
from partita.model.limits import MAX_REAL_NODES


@contextmanager
def cluster(
    backend: str,
    seats: Sequence[int],
    say: Callable[[str], None],
    *,
    prometheus_port: int | None = None,
    standing_name: str | None = None,
) -> Iterator[Machines]:
    """With a `standing_name`, the cluster stays if the block ends well. Otherwise it is removed."""
    if len(seats) > MAX_REAL_NODES:
        raise InputError(
            f"nodes: --backend {backend} runs at most {MAX_REAL_NODES}; sim runs more."
        )
    name = standing_name or f"run-{secrets.token_hex(4)}"
    with _exclusive(standing_name):
        if backend == "compose":
            from partita.cluster import compose, docker_engine

            docker_engine.client()
        reaper, stays = Reaper(name, backend), False
        try:
            if backend == "compose":
                yield compose.Containers.create(
                    name, seats, prometheus_port, say, reaper.descriptors
                )
            else:
                yield Processes.create(name, seats)
            stays = bool(standing_name)
        finally:
            if not stays:
                remove(name, backend)
            reaper.dismiss()


@contextmanager
def _exclusive(name: str | None) -> Iterator[None]:
    if name is None:
        yield
        return
    with FileLock(state_folder(".up.lock")):
        if found := find(name):
            if found.last_words(None) is None:
                raise InputError(
                    f"a cluster is already up: stop it with `{command('down', name)}`."
                )
            remove(name)  # Its hub is dead, as after a reboot.
        yield


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,39}", name):
        raise InputError("--name takes up to 40 lower-case letters, digits and hyphens.")
    return name


def command(verb: str, name: str) -> str:
    return f"partita {verb}" + ("" if name == "main" else f" --name {name}")


def find(name: str) -> Machines | None:
    if found := Processes.find(checked_name(name)):
        return found
    from partita.cluster import compose, docker_engine

    return compose.Containers.find(name) if docker_engine.available() else None


def remove(name: str, backend: str | None = None) -> bool:
    """Says whether there was anything to remove."""
    if found := Processes.find(checked_name(name)):
        found.remove()
    if found or backend == "process":
        return bool(found)
    from partita.cluster import compose, docker_engine

    return docker_engine.available() and compose.remove(name)


def names() -> list[str]:
    from partita.cluster import compose, docker_engine

    local = {file.parent.name for file in state_folder("").glob("*/processes.json")}
    return sorted(local | (compose.names() if docker_engine.available() else set()))
