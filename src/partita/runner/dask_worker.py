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
from partita.runner.pool import Member

_IDLE_S = 10
"""A member goes after this long without a job, in case its crew's command was killed."""


@dataclass(eq=False)
class _Post:
    crew: str
    member: Member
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


def serve(wanted: dict[str, str], crew: str, order: bytes) -> bytes:
    for name, theirs in wanted.items():
        if (ours := edition().get(name, "nothing")) != theirs:
            raise MachineError(
                f"for {name}, the worker on {platform.node()} has {ours} and this command has "
                f"{theirs}. Install the same on both, and start the worker again."
            )
    hire, job, args, kwargs = pickle.loads(order)
    try:
        post = _idle_post(crew) or _enlist(_Post(crew, hire()))
        try:
            result = job(post.member, *args, **kwargs)
        finally:
            _rest(post)
    except (InputError, MachineError, OSError) as error:
        kind = InputError if isinstance(error, InputError) else MachineError
        raise kind(f"on the worker on {platform.node()}: {error}") from None
    return pickle.dumps(result)


def dismiss(crew: str) -> None:
    """It runs on the worker's event loop, so it does not wait."""
    with _lock:
        _dismissed.append(crew)
        for post in [post for post in _posts if post.crew == crew]:
            _posts.remove(post)
            Thread(target=post.member.close).start()


def _idle_post(crew: str) -> _Post | None:
    with _lock:
        for post in _posts:
            if post.crew == crew and post.idle:
                post.idle.cancel()
                post.idle = None
                return post
    return None


def _enlist(post: _Post) -> _Post:
    with _lock:
        if post.crew not in _dismissed:
            _posts.append(post)
            return post
    post.member.close()
    raise MachineError("the work was called off.")


def _rest(post: _Post) -> None:
    def retire() -> None:
        with _lock:
            if post.idle is not timer or post not in _posts:
                return
            _posts.remove(post)
        post.member.close()

    with _lock:
        post.idle = timer = Timer(_IDLE_S, retire)
        timer.daemon = True
        timer.start()
