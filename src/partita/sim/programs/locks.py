"""Provides the locks, conditions and events of `threading`, for simulated threads."""

import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from partita.model.units import plural
from partita.node import ambient
from partita.sim import futures
from partita.sim.programs.kernel import Kernel, KernelThread
from partita.sim.programs.stand_ins import refuse_clashes

T = TypeVar("T")


class Waitable:
    """Something for which threads wait. Its `str` completes "the thread waits for"."""

    made_at = ""
    """The program's line that made it, in a detailed run."""

    def __init_subclass__(cls) -> None:
        refuse_clashes(cls, Waitable, "made_at")

    def __init__(self) -> None:
        process: Any = ambient.current
        self._process = process
        self._kernel: Kernel = self._process.kernel
        self._waiters: list[Any] = []
        if self._process.detailed:
            self.made_at = self._process.where()

    def _wait(self, timeout_s: float | None) -> bool:
        """Blocks the current thread, and returns whether it was woken in time."""
        kernel = self._kernel
        if timeout_s is not None:
            timeout_s = self._process.clock.outlast(timeout_s)
        self._waiters.append(thread := kernel.current)
        if kernel.wait(self, timeout_s) or thread not in self._waiters:
            return True  # The second is a thread that was woken between its timeout and its turn.
        self._waiters.remove(thread)
        return False

    def _repeat(
        self, wait: Callable[[Any], object], done: Callable[[], T], timeout_s: float | None
    ) -> T:
        """Waits again and again until `done` returns something true, or the time is up."""
        clock = self._process.monotonic
        end_s = None if timeout_s is None else clock() + timeout_s
        while not (result := done()):
            left_s = None if end_s is None else end_s - clock()
            if left_s is not None and left_s <= 0:
                break
            wait(left_s)
        return result

    def _wake_all(self) -> None:
        for thread in self._waiters:
            thread.wake()
        self._waiters.clear()

    def _named(self, kind: str) -> str:
        """Names the object like "the lock self.guard", or "a lock" if it has no variable."""
        if name := self._process.program.assigned_at(self.made_at):
            return f"the {kind} {name}"
        return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("cannot pickle '_thread.lock' object")


futures.hash_by_use(Waitable)


class _Contended(Waitable):
    """A lock or semaphore. As in CPython, another thread may overtake the waiter that it wakes.

    That happens to a waiter only once in a row. A real one is not starved for ever either.
    """

    _overtaken = False

    def _wait_for_turn(self, is_free: Callable[[], object], timeout_s: float | None) -> bool:
        def wait(left_s: float | None) -> None:
            self._overtaken = self._wait(left_s) and not is_free()

        return bool(self._repeat(wait, is_free, timeout_s))

    def _wake_one(self) -> None:
        self._waiters.pop(self._kernel.pick_waiter(len(self._waiters))).wake()


class Lock(_Contended):
    _holder: KernelThread | None = None
    _locked = False
    _held_since = ""

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        kernel = self._kernel
        if kernel.preempter:
            kernel.point()
        if timeout != -1:
            _check_timeout(blocking, timeout)
        if self._overtaken:
            kernel.give_way()
        if self._locked and not (
            blocking and self._wait_for_turn(self._is_free, None if timeout < 0 else timeout)
        ):
            return False
        self._locked, self._holder = True, kernel.current
        if self.made_at:
            self._held_since = self._process.where()
        return True

    __enter__ = acquire_lock = acquire

    def _is_free(self) -> bool:
        return not self._locked

    def release(self) -> None:
        if not self._locked:
            self._kernel.require_alive()
            raise RuntimeError("release unlocked lock")
        self._locked, self._holder = False, None
        if self._waiters:
            self._wake_one()

    release_lock = release

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    def locked(self) -> bool:
        return self._locked

    def _is_owned(self) -> bool:
        return self._locked

    def _release_save(self) -> int:
        self.release()
        return 1

    def _acquire_restore(self, depth: int) -> None:
        self.acquire()

    def __str__(self) -> str:
        lock, holder = self._named("lock"), self._holder
        if holder is None:
            return lock
        taken = f"took at {self._held_since}" if self._held_since else "took"
        if holder not in self._kernel.threads:
            return f"{lock}, which {holder.name} {taken} and did not release before it ended"
        if holder in self._waiters:
            return f"{lock}, which {holder.name} {taken} and now waits for itself"
        return f"{lock}, which {holder.name} {taken} and still holds"


def _check_timeout(blocking: bool, timeout_s: float) -> None:
    if not blocking:
        raise ValueError("can't specify a timeout for a non-blocking call")
    if timeout_s < 0:
        raise ValueError("timeout value must be positive")


class RLock(Lock):
    _depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._depth and self._holder is self._kernel.current:
            self._depth += 1
        elif Lock.acquire(self, blocking, timeout):
            self._depth = 1
        else:
            return False
        return True

    __enter__ = acquire

    def release(self) -> None:
        if not self._depth or self._holder is not self._kernel.current:
            self._kernel.require_alive()
            raise RuntimeError("cannot release un-acquired lock")
        self._depth -= 1
        if not self._depth:
            self._locked, self._holder = False, None
            if self._waiters:
                self._wake_one()

    def _is_owned(self) -> bool:
        return self._locked and self._holder is self._kernel.current

    def _release_save(self) -> int:
        depth, self._depth = self._depth, 0
        Lock.release(self)
        return depth

    def _acquire_restore(self, depth: int) -> None:
        Lock.acquire(self)
        self._depth = depth


class Condition(Waitable):
    _last_notify = ""
    """In a detailed run, says so if that left threads waiting."""

    def __init__(self, lock: Any = None) -> None:
        super().__init__()
        if isinstance(lock, Condition):
            lock = lock._lock
        elif lock is None:
            lock = RLock()
        elif not isinstance(lock, Lock):
            self._process.escape("a Condition around a lock of its own making")
        self._lock: Lock = lock
        self.acquire, self.release, self.locked = lock.acquire, lock.release, lock.locked

    def __enter__(self) -> bool:
        return self._lock.acquire()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._lock.release()

    def _is_owned(self) -> bool:
        return self._lock._is_owned()

    def wait(self, timeout: float | None = None) -> bool:
        if not self._lock._is_owned():
            raise RuntimeError("cannot wait on un-acquired lock")
        depth = self._lock._release_save()
        try:
            return self._wait(timeout)
        finally:
            self._kernel.require_alive()
            self._lock._acquire_restore(depth)

    def wait_for(self, predicate: Callable[[], T], timeout: float | None = None) -> T:
        return self._repeat(self.wait, predicate, timeout)

    def notify(self, n: int = 1) -> None:
        if not self._lock._is_owned():
            raise RuntimeError("cannot notify on un-acquired lock")
        for _ in range(min(n, len(self._waiters))):
            self._waiters.pop(0).wake()
        if self.made_at:
            where, left = self._process.where(), plural(len(self._waiters), "thread")
            passed_over = f" (the last notify, at {where}, left {left} waiting)"
            self._last_notify = passed_over if self._waiters else ""

    def notify_all(self) -> None:
        if not self._lock._is_owned():
            raise RuntimeError("cannot notify on un-acquired lock")
        self._last_notify = ""
        self._wake_all()

    notifyAll = notify_all

    def __str__(self) -> str:
        return f"{self._named('condition')} to be notified{self._last_notify}"


class Event(Waitable):
    _flag = False

    def is_set(self) -> bool:
        return self._flag

    isSet = is_set

    def set(self) -> None:
        self._kernel.point()
        self._flag = True
        self._wake_all()

    def clear(self) -> None:
        self._kernel.point()
        self._flag = False

    def wait(self, timeout: float | None = None) -> bool:
        self._kernel.point()
        return self._flag or self._wait(timeout)

    def __str__(self) -> str:
        return f"{self._named('event')} to be set"


class Semaphore(_Contended):
    _most: int | None = None

    def __init__(self, value: int = 1) -> None:
        if value < 0:
            raise ValueError("semaphore initial value must be >= 0")
        super().__init__()
        self._value = value

    def acquire(self, blocking: bool = True, timeout: float | None = None) -> bool:
        if not blocking and timeout is not None:
            raise ValueError("can't specify timeout for non-blocking acquire")
        self._kernel.point()
        if self._overtaken:
            self._kernel.give_way()
        if not self._value and not (blocking and self._wait_for_turn(self._is_free, timeout)):
            return False
        self._value -= 1
        return True

    __enter__ = acquire

    def _is_free(self) -> bool:
        return self._value > 0

    def release(self, n: int = 1) -> None:
        if n < 1:
            raise ValueError("n must be one or more")
        if self._most is not None and self._value + n > self._most:
            raise ValueError("Semaphore released too many times")
        self._value += n
        for _ in range(min(n, len(self._waiters))):
            self._wake_one()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    def __str__(self) -> str:
        return self._named("semaphore")


class BoundedSemaphore(Semaphore):
    def __init__(self, value: int = 1) -> None:
        super().__init__(value)
        self._most = value


class Barrier(threading.Barrier):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self._cond = Condition(Lock())
