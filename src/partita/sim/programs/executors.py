"""Provides `concurrent.futures` for simulated threads.

`Future`, `wait` and `as_completed` keep Python's own code. No thread is held up inside them, so
their locks have nothing to do.
"""

import concurrent.futures as real
from collections import deque
from collections.abc import Callable
from concurrent.futures import _base
from concurrent.futures._base import FINISHED, PENDING, RUNNING
from functools import cached_property, partial
from types import ModuleType, SimpleNamespace
from typing import Any

from partita.model.units import plural
from partita.node import ambient
from partita.sim import futures
from partita.sim.programs import locks
from partita.sim.programs.kernel import Kernel, KernelThread, ProcessEnded
from partita.sim.programs.stand_ins import overlay, refuse_clashes, stand_in
from partita.sim.programs.threads import Thread

_USUAL_WORKERS = 6
"""Python's default on two cores, which is the fewest that a student's program is likely to get."""


class _Monitor(locks.Waitable):
    """Serves as the lock, the condition and the event of futures."""

    _is_set = False

    def acquire(self, *_: object) -> None:
        pass

    __enter__ = __exit__ = release = acquire

    def wait(self, timeout: float | None = None) -> bool:
        return self._is_set or self._wait(timeout)

    def notify_all(self) -> None:
        self._wake_all()

    def set(self) -> None:
        self._is_set = True
        self._wake_all()

    def clear(self) -> None:
        self._is_set = False

    def __str__(self) -> str:
        return "a future to be done"


class Future(real.Future[Any]):
    """A future whose parts are made when first needed, since most are never looked at."""

    _state, _result, _exception = PENDING, None, None
    _condition: Any = cached_property(lambda self: _Monitor())
    _waiters: Any = cached_property(lambda self: [])
    _done_callbacks: Any = cached_property(lambda self: [])

    def __init__(self) -> None:
        pass

    @property
    def is_watched(self) -> bool:
        """Whether a thread waits for it or a callback will hear of it."""
        return bool(self._condition._waiters or self._waiters or self._done_callbacks)


def _run(future: Future, function: Callable[..., Any], args: Any, keywords: Any) -> None:
    if future._state is PENDING:
        future._state = RUNNING
    elif not future.set_running_or_notify_cancel():
        return
    try:
        result = function(*args, **keywords)
    except ProcessEnded:
        raise
    except BaseException as error:
        if not future.is_watched and not isinstance(error, SystemExit):
            process: Any = ambient.current
            process.note_exception("a function that it gave to a thread pool", error)
        future.set_exception(error)
        del future  # The error's traceback holds this frame.
        return
    if "_condition" in future.__dict__:
        future.set_result(result)
    else:
        future._state, future._result = FINISHED, result


class _Worker(KernelThread):
    __slots__ = ("task",)

    task: Callable[[], None]
    """What it does first when it is next started."""


class ThreadPoolExecutor(real.Executor):
    """A pool whose workers run only while they have work, which no program can tell."""

    def __init_subclass__(cls) -> None:
        refuse_clashes(cls, ThreadPoolExecutor, "backlog", "drain", "enqueue")

    def __init__(
        self,
        max_workers: int | None = None,
        thread_name_prefix: str = "",
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
    ) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        process: Any = ambient.current
        self._process, self._max_workers = process, max_workers or _USUAL_WORKERS
        self._kernel: Kernel = process.kernel
        self._prefix = thread_name_prefix or f"ThreadPoolExecutor-{next(process.pool_numbers)}"
        self._initializer = initializer and partial(initializer, *initargs)
        self._queue: deque[tuple[Callable[[], None], Future | None]] = deque()
        self._idle: list[_Worker] = []
        self._workers = self._busy = 0
        self._shutdown = False
        self._drained: _Drained | None = None
        self._made_at = process.where()
        process.executors.append(self)

    def _reach_inside(self, *_: object) -> Any:
        self._process.escape("the insides of a ThreadPoolExecutor")

    _threads = _work_queue = property(_reach_inside, _reach_inside)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future:
        future = Future()
        self.enqueue(partial(_run, future, fn, args, keywords), future)
        if self._kernel.preempter:
            self._kernel.point()
        return future

    def enqueue(self, work: Callable[[], None], future: Future | None = None) -> None:
        """Has a worker run that. The simulator's server calls it too, outside any thread."""
        if self._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._process.is_ending:
            raise RuntimeError("cannot schedule new futures after interpreter shutdown")
        if self._busy >= self._max_workers:
            self._queue.append((work, future))
            return
        self._busy += 1
        worker = self._idle.pop() if self._idle else self._new_worker()
        worker.task = work
        self._kernel.start(worker)

    def _new_worker(self) -> _Worker:
        name = f"{self._prefix}_{self._workers}"
        self._workers += 1
        work = self._initialize_and_serve if self._initializer else self._serve
        return _Worker(self._kernel, work, name, Thread.of(self._process, name, daemon=False))

    def _initialize_and_serve(self) -> None:
        assert self._initializer
        assert self._kernel.current
        try:
            self._initializer()
        except Exception:
            self._process.escape("a thread pool whose initializer fails")
        self._kernel.current.work = self._serve
        self._serve()

    def _serve(self) -> None:
        worker: _Worker = self._kernel.current  # type: ignore[assignment]
        worker.task()
        del worker.task
        while self._queue:
            self._queue.popleft()[0]()  # A variable would keep the work's arguments alive.
            self._kernel.round()
        self._busy -= 1
        self._idle.append(worker)
        if self._drained and not self._busy:
            self._drained.set()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._shutdown = True
        if cancel_futures:
            queued, self._queue = self._queue, deque()
            for _, future in queued:
                if future:
                    future.cancel()
        if wait:
            self.drain()

    def drain(self) -> None:
        """Waits until all work is done."""
        if self._busy:
            if self._kernel.current and self._kernel.current.name.startswith(f"{self._prefix}_"):
                raise RuntimeError("cannot join current thread")
            self._drained = self._drained or _Drained()
            self._drained.wait()

    @property
    def backlog(self) -> str:
        """A sentence on the work that waits for a worker. It is empty if none does."""
        if not self._queue:
            return ""
        pool = f"{self._prefix}, made at {self._made_at}," if self._made_at else self._prefix
        busy = "the only thread" if self._max_workers == 1 else f"all {self._max_workers} threads"
        verb = "is" if self._max_workers == 1 else "are"
        return f"{busy} of {pool} {verb} busy, with {plural(len(self._queue), 'more call')} queued"


class _Drained(_Monitor):
    def __str__(self) -> str:
        return "a thread pool to finish its work"


def install() -> None:
    vars(_base)["threading"] = SimpleNamespace(Lock=_Monitor, Condition=_Monitor, Event=_Monitor)
    futures.hash_by_use(real.Future)


def modules() -> dict[str, ModuleType]:
    thread = stand_in("concurrent.futures.thread", ThreadPoolExecutor=ThreadPoolExecutor)
    own = overlay(
        real,
        Future=Future,
        ThreadPoolExecutor=ThreadPoolExecutor,
        ProcessPoolExecutor=_ProcessPoolExecutor,
        thread=thread,
    )
    return {
        "concurrent": stand_in("concurrent", futures=own),
        "concurrent.futures": own,
        "concurrent.futures.thread": thread,
    }


class _ProcessPoolExecutor(real.Executor):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        assert ambient.current
        ambient.current.escape("another process")
