"""What a Dask worker runs. It keeps a crew's members warm from one job to the next."""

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
"""A member goes after this long without a job, in case its crew's command was killed."""


@dataclass(eq=False)
class _Post:
    pool: str
    worker: Worker
    idle: Timer | None = None


_posts: list[_Post] = []
_dismissed: deque[str] = deque(maxlen=1_000)
_lock = Lock()


@cache
def edition() -> dict[str, str]:
    """What must be the same on two machines for a run to be."""
    labs = {entry.module.partition(".")[0] for entry in entry_points(group=GROUP)}
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "protobuf": version("protobuf").partition(".")[0],
        **{name: f"code {package_digest(name)[:12]}" for name in ("partita", *sorted(labs))},
    }


def serve(wanted: dict[str, str], pool: str, order: bytes) -> bytes:
    for name, theirs in wanted.items():
        if (ours := edition().get(name, "nothing")) != theirs:
            raise MachineError(
                f"for {name}, the worker on {platform.node()} has {ours} and this command has "
                f"{theirs}. Install the same on both, and start the worker again."
            )
    make_worker, job, args, kwargs = pickle.loads(order)
    try:
        post = _idle_post(pool) or _enlist(_Post(pool, make_worker()))
        try:
            result = job(post.worker, *args, **kwargs)
        finally:
            _rest(post)
    except (InputError, MachineError, OSError) as error:
        kind = InputError if isinstance(error, InputError) else MachineError
        raise kind(f"on the worker on {platform.node()}: {error}") from None
    return pickle.dumps(result)


def dismiss(pool: str) -> None:
    """It runs on the worker's event loop, so it does not wait."""
    with _lock:
        _dismissed.append(pool)
        for post in [post for post in _posts if post.pool == pool]:
            _posts.remove(post)
            Thread(target=post.worker.close).start()


def _idle_post(pool: str) -> _Post | None:
    with _lock:
        for post in _posts:
            if post.pool == pool and post.idle:
                post.idle.cancel()
                post.idle = None
                return post
    return None


def _enlist(post: _Post) -> _Post:
    with _lock:
        if post.pool not in _dismissed:
            _posts.append(post)
            return post
    post.worker.close()
    raise MachineError("the work was called off.")


def _rest(post: _Post) -> None:
    def retire() -> None:
        with _lock:
            if post.idle is not timer or post not in _posts:
                return
            _posts.remove(post)
        post.worker.close()

    with _lock:
        post.idle = timer = Timer(_IDLE_S, retire)
        timer.daemon = True
        timer.start()
