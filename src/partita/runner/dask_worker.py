"""The code that a Dask worker runs. It keeps a pool's workers warm from one job to the next."""

import pickle
import platform
import sys
from collections import deque
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points, version
from threading import Lock, Thread, Timer

from partita.model.digest import package_digest
from partita.model.errors import InputError, MachineError
from partita.problems import GROUP
from partita.runner.pool import Worker

_IDLE_S = 10
"""A worker is closed after this long without a job, in case its pool's command was killed."""


@dataclass(eq=False)
class _Entry:
    pool: str
    worker: Worker
    idle_timer: Timer | None = None


_entries: list[_Entry] = []
_closed_pools: deque[str] = deque(maxlen=1_000)
_lock = Lock()


@cache
def code_versions() -> dict[str, str]:
    """Returns what must be the same on two machines for a run to give the same result."""
    labs = {entry.module.partition(".")[0] for entry in entry_points(group=GROUP)}
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "protobuf": version("protobuf").partition(".")[0],
        **{name: f"code {package_digest(name)[:12]}" for name in ("partita", *sorted(labs))},
    }


def run_job(wanted: dict[str, str], pool: str, request: bytes) -> bytes:
    """Runs a pickled job with an idle worker of the pool or a new one, and pickles the result."""
    for name, theirs in wanted.items():
        if (ours := code_versions().get(name, "nothing")) != theirs:
            raise MachineError(
                f"for {name}, the worker on {platform.node()} has {ours} and this command has "
                f"{theirs}. Install the same on both, and start the worker again."
            )
    make_worker, job, args, kwargs = pickle.loads(request)
    try:
        entry = _take_idle(pool) or _register(_Entry(pool, make_worker()))
        try:
            result = job(entry.worker, *args, **kwargs)
        finally:
            _release(entry)
    except (InputError, MachineError, OSError) as error:
        kind = InputError if isinstance(error, InputError) else MachineError
        raise kind(f"on the worker on {platform.node()}: {error}") from None
    return pickle.dumps(result)


def close_pool(pool: str) -> None:
    """Closes a pool's workers. It runs on Dask's event loop, so it does not wait for them."""
    with _lock:
        _closed_pools.append(pool)
        for entry in [entry for entry in _entries if entry.pool == pool]:
            _entries.remove(entry)
            Thread(target=entry.worker.close).start()


def _take_idle(pool: str) -> _Entry | None:
    with _lock:
        for entry in _entries:
            if entry.pool == pool and entry.idle_timer:
                entry.idle_timer.cancel()
                entry.idle_timer = None
                return entry
    return None


def _register(entry: _Entry) -> _Entry:
    with _lock:
        if entry.pool not in _closed_pools:
            _entries.append(entry)
            return entry
    entry.worker.close()
    raise MachineError("the work was called off.")


def _release(entry: _Entry) -> None:
    """Marks a worker as idle, and closes it unless another job comes soon."""

    def expire() -> None:
        with _lock:
            if entry.idle_timer is not timer or entry not in _entries:
                return
            _entries.remove(entry)
        entry.worker.close()

    with _lock:
        entry.idle_timer = timer = Timer(_IDLE_S, expire)
        timer.daemon = True
        timer.start()
