"""Pools of workers, which do the jobs of a check, a sweep or a grading side by side.

Each worker owns a process. This module has the pool of this machine, and `dask_pool` one whose
workers are on other machines.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Worker(Protocol):
    def close(self) -> None:
        """Ends the worker. Any thread may call this, during a job too, and more than once."""


W = TypeVar("W", bound=Worker)
W_co = TypeVar("W_co", bound=Worker, covariant=True)


class WorkerPool(Protocol[W_co]):
    """Some workers that threads share."""

    def run(self, job: Callable[Concatenate[W_co, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls the job with a free worker. The job, its arguments and its result must pickle."""

    def close(self) -> None: ...


class PoolFactory(Protocol):
    def __call__(self, make_worker: Callable[[], W], size: int) -> WorkerPool[W]: ...


class LocalPool(Generic[W]):
    def __init__(self, make_worker: Callable[[], W], size: int) -> None:
        self._workers = [make_worker() for _ in range(size)]
        self._free: SimpleQueue[W] = SimpleQueue()
        for worker in self._workers:
            self._free.put(worker)

    def run(self, job: Callable[Concatenate[W, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        worker = self._free.get()
        try:
            return job(worker, *args, **kwargs)
        finally:
            self._free.put(worker)

    def close(self) -> None:
        """Closes the workers side by side, since one with a cluster takes a while."""
        with ThreadPoolExecutor(len(self._workers)) as threads:
            list(threads.map(lambda worker: worker.close(), self._workers))


def local_pool(make_worker: Callable[[], W], size: int) -> WorkerPool[W]:
    return LocalPool(make_worker, size)


@contextmanager
def threads_for(pool: WorkerPool[Worker], jobs: int) -> Iterator[ThreadPoolExecutor]:
    """Yields threads that feed the pool. The end of the block cancels their jobs and closes it."""
    with ThreadPoolExecutor(jobs) as threads, closing(pool):
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


class LocalCallback:
    """A callback for a job's progress. It does nothing once it is sent to another machine."""

    def __init__(self, say: Callable[[str], None] = lambda text: None) -> None:
        self._say = say

    def __call__(self, text: str) -> None:
        self._say(text)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalCallback, ()
