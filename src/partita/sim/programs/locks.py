"""The locks, conditions and events of `threading`, for simulated threads."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from partita.sim.programs.kernel import KernelThread, current_kernel

T = TypeVar("T")


class _Waitable:
    def __init__(self) -> None:
        self._kernel = current_kernel()
        self._waiters: deque[KernelThread] = deque()

    def _wait(self, timeout_s: float | None) -> bool:
        """Says whether the thread was woken in time."""
        thread = self._kernel.current
        self._waiters.append(thread)  # type: ignore[arg-type]  # Then `wait` raises.
        if woken := self._kernel.wait(self, timeout_s):
            return woken
        try:
            self._waiters.remove(thread)  # type: ignore[arg-type]
        except ValueError:  # It was woken between its timeout and its turn.
            return True
        return False

    def _wait_until(self, done: Callable[[], T], timeout_s: float | None) -> T:
        clock = self._kernel.node.monotonic
        end_s = None if timeout_s is None else clock() + timeout_s
        while not (result := done()):
            left_s = None if end_s is None else end_s - clock()
            if left_s is not None and left_s <= 0:
                break
            self._wait(left_s)
        return result


class Lock(_Waitable):
    """As in CPython, a waiter is woken at a release, but another thread may take the lock first."""

    _holder: KernelThread | None = None
    _locked = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        kernel = self._kernel
        kernel.point()
        if self._locked:
            if not blocking and timeout != -1:
                raise ValueError("can't specify a timeout for a non-blocking call")
            if not (blocking and self._wait_until(self._is_free, None if timeout < 0 else timeout)):
                return False
        self._locked, self._holder = True, kernel.current
        return True

    __enter__ = acquire

    def _is_free(self) -> bool:
        return not self._locked

    def release(self) -> None:
        if not self._locked:
            self._kernel.require_life()
            raise RuntimeError("release unlocked lock")
        self._locked, self._holder = False, None
        if self._waiters:
            self._waiters.popleft().wake()

    def __exit__(self, *_: object) -> None:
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
        holder = self._holder
        if holder is None:
            return "a lock"
        if holder not in self._kernel.threads:
            return f"a lock that {holder.name} did not release before it ended"
        if holder in self._waiters:
            return f"a lock that {holder.name} holds and also waits for"
        return f"a lock that {holder.name} holds"


class RLock(Lock):
    _depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not self._is_owned() and not Lock.acquire(self, blocking, timeout):
            return False
        self._depth += 1
        return True

    __enter__ = acquire

    def release(self) -> None:
        if not self._is_owned():
            self._kernel.require_life()
            raise RuntimeError("cannot release un-acquired lock")
        self._depth -= 1
        if not self._depth:
            Lock.release(self)

    def _is_owned(self) -> bool:
        return self._locked and self._holder is self._kernel.current

    def _release_save(self) -> int:
        depth, self._depth = self._depth, 0
        Lock.release(self)
        return depth

    def _acquire_restore(self, depth: int) -> None:
        Lock.acquire(self)
        self._depth = depth


class Condition(_Waitable):
    def __init__(self, lock: Lock | None = None) -> None:
        super().__init__()
        self._lock = lock = lock or RLock()
        self.acquire, self.release, self.locked = lock.acquire, lock.release, lock.locked

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def wait(self, timeout: float | None = None) -> bool:
        if not self._lock._is_owned():
            raise RuntimeError("cannot wait on un-acquired lock")
        depth = self._lock._release_save()
        woken = self._wait(timeout)
        self._lock._acquire_restore(depth)
        return woken

    def wait_for(self, predicate: Callable[[], T], timeout: float | None = None) -> T:
        clock = self._kernel.node.monotonic
        end_s = None if timeout is None else clock() + timeout
        while not (result := predicate()):
            left_s = None if end_s is None else end_s - clock()
            if left_s is not None and left_s <= 0:
                break
            self.wait(left_s)
        return result

    def notify(self, n: int = 1) -> None:
        if not self._lock._is_owned():
            raise RuntimeError("cannot notify on un-acquired lock")
        for _ in range(min(n, len(self._waiters))):
            self._waiters.popleft().wake()

    def notify_all(self) -> None:
        self.notify(len(self._waiters))

    notifyAll = notify_all

    def __str__(self) -> str:
        return "a condition to be notified"


class Event(_Waitable):
    _flag = False

    def is_set(self) -> bool:
        return self._flag

    isSet = is_set

    def set(self) -> None:
        self._kernel.point()
        self._flag = True
        while self._waiters:
            self._waiters.popleft().wake()

    def clear(self) -> None:
        self._kernel.point()
        self._flag = False

    def wait(self, timeout: float | None = None) -> bool:
        self._kernel.point()
        return self._flag or self._wait(timeout)

    def __str__(self) -> str:
        return "an event to be set"


class Semaphore(_Waitable):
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
        if not self._wait_until(lambda: self._value, timeout if blocking else 0):
            return False
        self._value -= 1
        return True

    __enter__ = acquire

    def release(self, n: int = 1) -> None:
        if n < 1:
            raise ValueError("n must be one or more")
        if self._most is not None and self._value + n > self._most:
            raise ValueError("Semaphore released too many times")
        self._value += n
        for _ in range(n):
            with suppress(IndexError):
                self._waiters.popleft().wake()

    def __exit__(self, *_: object) -> None:
        self.release()

    def __str__(self) -> str:
        return "a semaphore"


class BoundedSemaphore(Semaphore):
    def __init__(self, value: int = 1) -> None:
        super().__init__(value)
        self._most = value


class Barrier(threading.Barrier):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self._cond = Condition(Lock())
