"""Who does the jobs of a check, a sweep or a grading: some members, each with a process to itself.

This is the crew of this machine. `scheduler` has one that works on others.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Worker(Protocol):
    def close(self) -> None:
        """From any thread, in the middle of a job too, and more than once."""


W = TypeVar("W", bound=Worker)
W_co = TypeVar("W_co", bound=Worker, covariant=True)


class WorkerPool(Protocol[W_co]):
    """Threads share it."""

    def do(self, job: Callable[Concatenate[W_co, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Waits for a free member to do the job. All that it takes and gives must pickle."""

    def close(self) -> None: ...


class PoolFactory(Protocol):
    def __call__(self, make_worker: Callable[[], W], size: int) -> WorkerPool[W]: ...


class LocalPool(Generic[W]):
    def __init__(self, make_worker: Callable[[], W], size: int) -> None:
        self._workers = [make_worker() for _ in range(size)]
        self._free: SimpleQueue[W] = SimpleQueue()
        for worker in self._workers:
            self._free.put(worker)

    def do(self, job: Callable[Concatenate[W, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        worker = self._free.get()
        try:
            return job(worker, *args, **kwargs)
        finally:
            self._free.put(worker)

    def close(self) -> None:
        """Side by side, since one with a cluster takes a while."""
        with ThreadPoolExecutor(len(self._workers)) as threads:
            list(threads.map(lambda worker: worker.close(), self._workers))


def local_pool(make_worker: Callable[[], W], size: int) -> WorkerPool[W]:
    return LocalPool(make_worker, size)


class LocalCallback:
    """A way for a job to tell of its progress. On another machine, nobody hears it."""

    def __init__(self, say: Callable[[str], None] = lambda text: None) -> None:
        self._say = say

    def __call__(self, text: str) -> None:
        self._say(text)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalCallback, ()
