"""What a solution reaches without `self`: the time, os._exit and the like.

`install` changes these for the whole process, as a part of `surroundings.install`.
"""

from __future__ import annotations

import asyncio
import datetime
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from partita.node.runtime import Runtime

current: Runtime | None = None
"""The node whose code is running."""

hard_exit = os._exit
_MAIN_THREAD = threading.main_thread().ident


def replace(owner: Any, name: str, for_node: Callable[..., Any]) -> None:
    """While a node runs, `owner.name(...)` means `for_node(runtime, ...)`."""
    original = getattr(owner, name)

    def either(*args: Any, **keywords: Any) -> Any:
        if current is None or threading.get_ident() != _MAIN_THREAD:
            return original(*args, **keywords)
        return for_node(current, *args, **keywords)

    setattr(owner, name, either)


def install() -> None:
    sys.unraisablehook = lambda _: None  # Coroutines of dead nodes complain as they are collected.
    replace(time, "sleep", _sleep)
    replace(os, "_exit", _exit)
    replace(time, "time", lambda runtime: runtime.now())
    replace(time, "time_ns", lambda runtime: round(runtime.now() * 1e9))
    vars(datetime)["datetime"] = _Datetime
    sys.breakpointhook = lambda *args, **keywords: None  # It stops only under `partita replay`.
    for name in ("gather", "shield"):
        replace(asyncio, name, _watched(getattr(asyncio, name)))


class _StandsForDatetime(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, _Datetime.__mro__[1])


class _Datetime(datetime.datetime, metaclass=_StandsForDatetime):
    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Self:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Self:
        return cls.now(datetime.UTC).replace(tzinfo=None)


def _watched(combine: Callable[..., Any]) -> Callable[..., Any]:
    return lambda runtime, *args, **keywords: runtime.tasks.watch(combine(*args, **keywords))


def _sleep(runtime: Runtime, seconds: float) -> None:
    raise RuntimeError("time.sleep() stops the whole node. Write `await asyncio.sleep(...)`")


def _exit(runtime: Runtime, status: int) -> None:
    runtime.blame_exit(status, sys._getframe())
    raise SystemExit(status)
