"""Tracks which node's code is running, and points `time`, `os._exit` and the like at that node.

`install` changes these for the whole process, as a part of `fixed_environment.install`.
"""

from __future__ import annotations

import asyncio
import datetime
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, Self

if TYPE_CHECKING:
    from partita.model.setup import Boot
    from partita.model.topology import View
    from partita.node.own_metrics import OwnMetrics
    from partita.node.program import Program


class SolutionModules(Protocol):
    """One boot's copies of the solution's modules. `Loader` is the implementation."""

    modules: dict[str, ModuleType]

    def is_own(self, top: str) -> bool: ...

    def imported(self, name: str) -> ModuleType | None: ...


class RunningNode(Protocol):
    """One boot of a `Node`, or of an ordinary program in the simulator."""

    boot: Boot
    view: View
    metrics: OwnMetrics | None

    @property
    def program(self) -> Program: ...

    @property
    def loader(self) -> SolutionModules: ...

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment variables that it has beyond the usual ones."""

    def now(self) -> float: ...

    def monotonic(self) -> float: ...

    def run_time(self) -> float:
        """Returns the time as the trace has it, whatever the node's clock says."""

    def sleep(self, seconds: float) -> None: ...

    def exit(self, status: int) -> NoReturn: ...

    def escape(self, what: str) -> NoReturn:
        """Ends a simulated run, since the code uses something that is beyond the simulator."""

    def write_output(self, descriptor: int, text: str) -> None: ...


current: RunningNode | None = None
"""The node whose code is running."""

hard_exit = os._exit
_MAIN_THREAD = threading.main_thread().ident


def replace(owner: Any, name: str, for_node: Callable[..., Any]) -> None:
    """Patches `owner.name(...)` to call `for_node(runtime, ...)` while a node runs."""
    original = getattr(owner, name)

    def either(*args: Any, **keywords: Any) -> Any:
        if current is None or threading.get_ident() != _MAIN_THREAD:
            return original(*args, **keywords)
        return for_node(current, *args, **keywords)

    # Like a built-in function, it must not become a method of a class that holds it.
    is_unbound = isinstance(owner, ModuleType) and not isinstance(original, FunctionType)
    setattr(owner, name, staticmethod(either) if is_unbound else either)


def escaping(what: str) -> Callable[..., Any]:
    """Returns a replacement for a function that the simulator does not have."""
    return lambda node, *args, **keywords: node.escape(what)


@contextmanager
def outside_any_node() -> Iterator[None]:
    """Runs a block as no node's code, for what happens only once in a process."""
    global current
    node, current = current, None
    try:
        yield
    finally:
        current = node


def install() -> None:
    sys.unraisablehook = lambda _: None  # Coroutines of dead nodes complain as they are collected.
    replace(time, "sleep", lambda runtime, seconds: runtime.sleep(seconds))
    replace(os, "_exit", lambda runtime, status: runtime.exit(status))
    replace(time, "time", lambda runtime: runtime.now())
    replace(time, "time_ns", lambda runtime: round(runtime.now() * 1e9))
    for name in ("localtime", "gmtime", "ctime"):
        replace(time, name, _of_now(getattr(time, name)))
    asctime, strftime = time.asctime, time.strftime
    replace(time, "asctime", lambda runtime, when=None: asctime(when or time.localtime()))
    replace(time, "strftime", lambda runtime, text, at=None: strftime(text, at or time.localtime()))
    vars(datetime)["datetime"] = _Datetime
    sys.breakpointhook = lambda *args, **keywords: None  # It stops only under `partita replay`.
    for name in ("gather", "shield"):
        replace(asyncio, name, _watched(getattr(asyncio, name)))


def _of_now(convert: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda runtime, seconds=None: convert(runtime.now() if seconds is None else seconds)


class _StandsForDatetime(type):
    """Makes `isinstance` accept a real datetime where the patched class is asked for."""

    def __instancecheck__(cls, instance: Any) -> bool:
        if cls is _Datetime:
            return isinstance(instance, _Datetime.__mro__[1])
        return super().__instancecheck__(instance)


class _Datetime(datetime.datetime, metaclass=_StandsForDatetime):
    """A `datetime` whose `now` reads the running node's clock."""

    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Self:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Self:
        return cls.now(datetime.UTC).replace(tzinfo=None)

    def __repr__(self) -> str:
        return super().__repr__().replace(_Datetime.__name__, "datetime.datetime", 1)


def _watched(combine: Callable[..., Any]) -> Callable[..., Any]:
    def call(runtime: Any, *args: Any, **keywords: Any) -> Any:
        combined = combine(*args, **keywords)
        return combined if runtime.boot.solution.program else runtime.tasks.watch(combined)

    return call
