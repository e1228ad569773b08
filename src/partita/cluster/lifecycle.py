"""Starts real clusters, finds them again and removes them.

Docker's libraries are imported only where a Compose cluster may be involved.
"""

import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic, sleep

from filelock import FileLock

from partita.cluster import process_parts
from partita.cluster.claim import Claim
from partita.cluster.machines import (
    DEFAULT_SPEC,
    UNGUARDED,
    ClusterSpec,
    Guard,
    Machines,
    state_folder,
)
from partita.cluster.process import Processes
from partita.cluster.reaper import Reaper, watched
from partita.model.errors import InputError, MachineError
from partita.model.limits import MAX_REAL_NODES

NAME = re.compile("[a-z0-9][a-z0-9-]{0,39}")
_REAPER_TIMEOUT_S = 150


@contextmanager
def cluster(
    backend: str,
    seats: Sequence[int],
    say: Callable[[str], None],
    *,
    prometheus_port: int | None = None,
    grafana: bool = False,
    standing_name: str | None = None,
    spec: ClusterSpec = DEFAULT_SPEC,
    guard: Guard = UNGUARDED,
) -> Iterator[Machines]:
    """Starts a cluster, and removes it after the block.

    With a `standing_name`, the cluster stays if the block ends well.
    """
    if len(seats) > MAX_REAL_NODES:
        raise InputError(
            f"nodes: --backend {backend} runs at most {MAX_REAL_NODES}; sim runs more."
        )
    with claimed(backend, standing_name) as claim:
        if backend != "compose":
            yield Processes.create(claim, seats, guard, spec, say)
            return
        from partita.cluster import compose, sandbox_cluster
        from partita.cluster.systems.start import start

        machines: Machines
        monitoring = compose.Monitoring(prometheus_port, grafana)
        with claim.on_all_that_starts():
            if spec.system and guard == UNGUARDED:
                machines = start(claim, spec.system, monitoring, say)
            elif spec.program:
                from partita.cluster import program_containers  # Windows cannot import it.

                machines = program_containers.create(
                    claim, seats, spec.program, guard, say, monitoring
                )
            elif guard.sandboxed:
                machines = sandbox_cluster.create(claim, seats, say, guard.image, spec.python)
            else:
                machines = compose.create(claim.name, seats, spec, monitoring, say)
        yield machines


@contextmanager
def claimed(backend: str, standing_name: str | None = None) -> Iterator[Claim]:
    """Yields a new claim, and removes all that bears it when the block or this process ends."""
    name = standing_name or f"run-{secrets.token_hex(4)}"
    with _exclusive(standing_name):
        if backend == "compose":
            from partita.cluster import docker_engine

            docker_engine.client()
        claim = Claim.new(name, standing=bool(standing_name))
        reaper, stays = Reaper(claim.owner.state, name, backend), False
        try:
            try:
                claim.make_folder()
                yield claim
                stays = claim.standing
            finally:
                if not stays:
                    remove(name, backend)
            reaper.dismiss()
        finally:
            reaper.release()  # After an error or Ctrl-C, a part may still be on its way.


def names_lock() -> FileLock:
    """Returns the lock that is held while a standing cluster's name changes hands."""
    return FileLock(state_folder(".up.lock"))


@contextmanager
def _exclusive(name: str | None) -> Iterator[None]:
    if name is None:
        yield
        return
    with names_lock():
        _wait_for_old_reaper(checked_name(name))
        if (found := find(name)) and found.exit_output(None) is None:
            raise InputError(f"a cluster is already up: stop it with `{command('down', name)}`.")
        remove(name)  # What a reboot left, for example.
        yield


def _wait_for_old_reaper(name: str) -> None:
    """Waits for the reaper of an earlier `up`, which would remove the new cluster too."""
    deadline_s = monotonic() + _REAPER_TIMEOUT_S
    while (str(state_folder("")), name) in watched():
        if monotonic() > deadline_s:
            raise MachineError(f"an earlier cluster {name} is still being removed: try --name.")
        sleep(0.1)


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise InputError("--name takes up to 40 lower-case letters, digits and hyphens.")
    return name


def command(verb: str, name: str) -> str:
    return f"partita {verb}" + ("" if name == "main" else f" --name {name}")


def find(name: str) -> Machines | None:
    if found := Processes.find(checked_name(name)):
        return found
    from partita.cluster import docker_engine
    from partita.cluster.systems.containers import find_containers

    return find_containers(name) if docker_engine.available() else None


def remove(name: str, backend: str | None = None) -> bool:
    """Removes a cluster, even one with no state folder. Returns whether there was anything."""
    if local := Processes.find(checked_name(name)):
        local.kill_all()
    found = process_parts.remove(name)  # First, or Compose would go on making containers.
    if (folder := state_folder(name)).exists():
        found = True
        shutil.rmtree(folder, ignore_errors=True)
    if backend == "compose" or not (backend or local):
        from partita.cluster import docker_engine, docker_parts

        if backend or docker_engine.available():
            found |= docker_parts.remove(name)
    return found
