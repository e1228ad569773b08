"""Provides `threading.Thread` and the rest of that module, for simulated threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import count
from types import ModuleType
from typing import Any, NoReturn

from partita.engine.incarnation import Incarnation
from partita.model.setup import Boot
from partita.sim.programs import locks
from partita.sim.programs.kernel import KernelThread, ProcessEnded, current_kernel
from partita.sim.programs.machine import Machine
from partita.sim.programs.process import Process
from partita.sim.programs.stand_ins import stand_in


class ThreadedProcess(Process):
    """A process with the state that the `threading` module keeps."""

    def __init__(self, machine: Machine, incarnation: Incarnation, boot: Boot) -> None:
        super().__init__(machine, incarnation, boot)
        self.thread_numbers: count[int] = count(1)
        self.main_thread = Thread.of(self, "MainThread", daemon=False)
        self.live_threads = {self.main_thread: None}


def _process() -> ThreadedProcess:
    return current_kernel().node  # type: ignore[return-value]


class Thread:
    """A `threading.Thread`. Its attributes have CPython's names, since subclasses add theirs."""

    def __init__(
        self,
        group: None = None,
        target: Callable[..., object] | None = None,
        name: str | None = None,
        args: Iterable[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        daemon: bool | None = None,
    ) -> None:
        assert group is None, "group argument must be None for now"
        self.__set_up(process := _process())
        if not name:
            name = f"Thread-{next(process.thread_numbers)}"
            if called := getattr(target, "__name__", ""):
                name = f"{name} ({called})"
        self._target, self._args, self._kwargs = target, args, {} if kwargs is None else kwargs
        self._name = str(name)
        self._daemonic = current_thread().daemon if daemon is None else daemon

    def __set_up(self, process: ThreadedProcess) -> None:
        self.__process, self.__number = process, next(process.serials)
        self.__joiners: list[KernelThread] = []
        self._ident: int | None = None
        self._is_stopped = False

    @classmethod
    def of(cls, process: ThreadedProcess, name: str, *, daemon: bool) -> Thread:
        """Makes the `Thread` for a thread that the simulator starts itself."""
        thread = cls.__new__(cls)
        thread.__set_up(process)
        thread._name, thread._daemonic, thread._ident = name, daemon, thread.__number
        return thread

    def __hash__(self) -> int:
        return self.__number

    def __repr__(self) -> str:
        return f"<{type(self).__name__}({self._name})>"

    def start(self) -> None:
        if "_name" not in vars(self):
            raise RuntimeError("thread.__init__() not called")
        if self._ident is not None:
            raise RuntimeError("threads can only be started once")
        kernel = self.__process.kernel
        self._ident = self.__number
        self.__process.live_threads[self] = None
        starter = kernel.current
        kernel.spawn(lambda: self.__bootstrap(starter), self._name, self)
        kernel.wait("a thread to start")

    def __bootstrap(self, starter: KernelThread | None) -> None:
        """Runs the thread. As in CPython, it usually goes on before the one that started it."""
        assert starter
        starter.wake()
        self.__process.kernel.point()
        try:
            self.run()
        except ProcessEnded:
            raise
        except BaseException as error:
            self.__process.kernel.require_alive()
            failure = threading.ExceptHookArgs((type(error), error, error.__traceback__, self))
            module().excepthook(failure)
            del failure
        finally:
            del self.__process.live_threads[self]
            Thread.finish(self)

    def finish(self) -> None:
        """Marks the thread as ended. Call it through the class: a subclass may have a `finish`."""
        self._is_stopped = True
        while self.__joiners:
            self.__joiners.pop().wake()

    def run(self) -> None:
        try:
            if self._target is not None:
                self._target(*self._args, **self._kwargs)
        finally:
            self._target, self._args, self._kwargs = None, (), {}

    def join(self, timeout: float | None = None) -> None:
        if self._ident is None:
            raise RuntimeError("cannot join thread before it is started")
        if self is current_thread():
            raise RuntimeError("cannot join current thread")
        kernel = self.__process.kernel
        kernel.point()
        if not self._is_stopped and kernel.current:
            if timeout is not None:
                timeout = self.__process.clock.outlast(timeout)
            self.__joiners.append(kernel.current)
            if not kernel.wait(f"{self._name} to end", timeout) and not self._is_stopped:
                self.__joiners.remove(kernel.current)

    def is_alive(self) -> bool:
        return self._ident is not None and not self._is_stopped

    @property
    def ident(self) -> int | None:
        return self._ident

    native_id = ident

    def getName(self) -> str:
        return self._name

    def setName(self, name: str) -> None:
        self._name = str(name)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("cannot pickle '_thread.lock' object")

    def isDaemon(self) -> bool:
        return self._daemonic

    def setDaemon(self, daemonic: bool) -> None:
        if self._ident is not None:
            raise RuntimeError("cannot set daemon status of active thread")
        self._daemonic = daemonic

    name = property(getName, setName)
    daemon = property(isDaemon, setDaemon)


class Timer(Thread):
    def __init__(
        self,
        interval: float,
        function: Callable[..., object],
        args: Iterable[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.interval, self.function = interval, function
        self.args = [] if args is None else args
        self.kwargs = {} if kwargs is None else kwargs
        self.finished = locks.Event()

    def cancel(self) -> None:
        self.finished.set()

    def run(self) -> None:
        self.finished.wait(self.interval)
        if not self.finished.is_set():
            self.function(*self.args, **self.kwargs)
        self.finished.set()


class local:
    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        made = super().__new__(cls)
        state = {"arguments": (args, keywords), "by_thread": {current_thread(): vars(made)}}
        _STATE.__set__(made, state)
        return made

    __slots__ = ("__dict__", "__weakref__", "_local_state")

    def __getattribute__(self, name: str) -> Any:
        _enter(self)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        _enter(self)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        _enter(self)
        object.__delattr__(self, name)


_STATE: Any = vars(local)["_local_state"]


def _enter(own: local) -> None:
    """Puts the current thread's attributes in place."""
    try:
        state = _STATE.__get__(own)
    except AttributeError:  # It is still being made.
        return
    is_new = (thread := current_thread()) not in state["by_thread"]
    object.__setattr__(own, "__dict__", state["by_thread"].setdefault(thread, {}))
    if is_new and type(own).__init__ is not object.__init__:
        args, keywords = state["arguments"]
        type(own).__init__(own, *args, **keywords)


def current_thread() -> Thread:
    """Returns the current `Thread`. gRPC's threads get theirs when it is first asked for."""
    kernel = current_kernel()
    if kernel.current is None:
        return main_thread()
    if kernel.current.owner is None:
        kernel.current.owner = Thread.of(_process(), kernel.current.name, daemon=True)
    owner: Thread = kernel.current.owner
    return owner


def main_thread() -> Thread:
    return _process().main_thread


def _enumerate() -> list[Thread]:
    return list(_process().live_threads)


def _print_failure(failure: Any) -> None:
    if not issubclass(failure.exc_type, SystemExit):
        _process().print_exception(failure.exc_value, f"Exception in thread {failure.thread.name}:")


@cache
def module() -> ModuleType:
    primitives = ("Lock", "RLock", "Condition", "Event", "Semaphore", "BoundedSemaphore", "Barrier")
    return stand_in(
        "threading",
        threading,
        **{name: getattr(locks, name) for name in primitives},
        Thread=Thread,
        Timer=Timer,
        local=local,
        current_thread=current_thread,
        currentThread=current_thread,
        main_thread=main_thread,
        enumerate=_enumerate,
        active_count=lambda: len(_enumerate()),
        activeCount=lambda: len(_enumerate()),
        excepthook=_print_failure,
        __excepthook__=_print_failure,
        ExceptHookArgs=threading.ExceptHookArgs,
        get_ident=lambda: current_thread().ident,
        get_native_id=lambda: current_thread().ident,
        stack_size=lambda size=0: 0,
        TIMEOUT_MAX=threading.TIMEOUT_MAX,
        ThreadError=RuntimeError,
        BrokenBarrierError=threading.BrokenBarrierError,
    )
