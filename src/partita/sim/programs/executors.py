"""`concurrent.futures`, for simulated threads."""

import concurrent.futures as real
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures._base import PENDING, DoneAndNotDoneFutures
from functools import partial
from types import ModuleType
from typing import Any

from partita.model.units import plural
from partita.sim.programs import locks
from partita.sim.programs.kernel import ProcessEnded, current_kernel
from partita.sim.programs.stand_ins import overlay, stand_in
from partita.sim.programs.threads import Thread

_USUAL_WORKERS = 6
"""Python's default on two cores, which is the fewest that a student's program is likely to get."""


class Future(real.Future[Any]):
    def __init__(self) -> None:
        self._condition = locks.Condition()  # type: ignore[assignment]
        self._state, self._result, self._exception = PENDING, None, None
        self._waiters, self._done_callbacks = [], list[Any]()
        self._number = next(current_kernel().node.serials)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return int(self._number)


class ThreadPoolExecutor(real.Executor):
    """A worker has a thread only while it has work, which makes no difference to a program."""

    def __init__(
        self,
        max_workers: int | None = None,
        thread_name_prefix: str = "",
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
    ) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        self._kernel, self._max_workers = current_kernel(), max_workers or _USUAL_WORKERS
        self._process: Any = self._kernel.node
        self._prefix = thread_name_prefix or f"ThreadPoolExecutor-{len(self._process.executors)}"
        self._initializer = initializer and partial(initializer, *initargs)
        self._queue: deque[tuple[Callable[[], None], Future | None]] = deque()
        self._idle: list[Thread] = []
        self._workers = self._busy = 0
        self._shutdown = False
        self._drained: locks.Event | None = None
        self._process.executors.append(self)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future:
        future = Future()

        def work() -> None:
            if not future.set_running_or_notify_cancel():
                return
            try:
                result = fn(*args, **keywords)
            except ProcessEnded:
                raise
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(result)

        self.enqueue(work, future)
        self._kernel.point()
        return future

    def enqueue(self, work: Callable[[], None], future: Future | None = None) -> None:
        """Has a worker run that. The simulator's server calls it too, outside any thread."""
        if self._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._busy == self._max_workers:
            self._queue.append((work, future))
            return
        self._busy += 1
        is_new = not self._idle
        if is_new:
            name = f"{self._prefix}_{self._workers}"
            self._workers += 1
            self._idle.append(Thread.of(self._process, name, daemon=False))
        worker = self._idle.pop()
        self._kernel.spawn(partial(self._serve, worker, work, is_new), worker.name, worker)

    def _serve(self, worker: Thread, work: Callable[[], None], is_new: bool) -> None:
        if is_new and self._initializer:
            self._initializer()
        work()
        while self._queue:
            self._queue.popleft()[0]()
        self._busy -= 1
        self._idle.append(worker)
        if self._drained and not self._busy:
            self._drained.set()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._shutdown = True
        while cancel_futures and self._queue:
            if future := self._queue.popleft()[1]:
                future.cancel()
        if wait and self._busy:
            self._drained = self._drained or locks.Event()
            self._drained.wait()

    @property
    def backlog(self) -> str:
        """Says so if work waits for a worker."""
        if not self._queue:
            return ""
        waiting = plural(len(self._queue), "more task")
        return f"all {self._max_workers} threads of {self._prefix} are busy, with {waiting} queued"


def as_completed(fs: Iterable[Future], timeout: float | None = None) -> Iterator[Future]:
    clock, futures = current_kernel().node.monotonic, list(dict.fromkeys(fs))
    end_s = None if timeout is None else clock() + timeout
    done: deque[Future] = deque()
    arrived = locks.Semaphore(0)

    def hear(future: Any) -> None:
        done.append(future)
        arrived.release()

    for future in futures:
        future.add_done_callback(hear)
    for left in range(len(futures), 0, -1):
        if not arrived.acquire(timeout=None if end_s is None else end_s - clock()):
            raise TimeoutError(f"{left} (of {len(futures)}) futures unfinished")
        yield done.popleft()


def wait(
    fs: Iterable[Future], timeout: float | None = None, return_when: str = real.ALL_COMPLETED
) -> Any:
    futures = list(fs)
    try:
        for future in as_completed(futures, timeout):
            failed = not future.cancelled() and future.exception() is not None
            if return_when == real.FIRST_COMPLETED or (
                failed and return_when == real.FIRST_EXCEPTION
            ):
                break
    except TimeoutError:
        pass
    done = {future for future in futures if future.done()}
    return DoneAndNotDoneFutures(done, set(futures) - done)


def modules() -> dict[str, ModuleType]:
    own = {"Future": Future, "ThreadPoolExecutor": ThreadPoolExecutor}
    thread = stand_in("concurrent.futures.thread", ThreadPoolExecutor=ThreadPoolExecutor)
    futures = overlay(real, **own, as_completed=as_completed, wait=wait, thread=thread)
    return {
        "concurrent": stand_in("concurrent", futures=futures),
        "concurrent.futures": futures,
        "concurrent.futures.thread": thread,
    }
