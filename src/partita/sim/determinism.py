"""Gives a simulated node seeded randomness and virtual time wherever it looks for them."""

import datetime
import os
import random
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any, Self, cast
from weakref import WeakKeyDictionary

from partita.node import ambient
from partita.node.runtime import Runtime
from partita.sim import futures
from partita.sim.loop import Loop

_generators: WeakKeyDictionary[Runtime, random.Random] = WeakKeyDictionary()
_entropy: WeakKeyDictionary[Runtime, random.Random] = WeakKeyDictionary()


def install() -> None:
    """Changes the standard library for the whole process, so only a worker calls it."""
    ambient.install()
    futures.install()

    for name in random.__all__:
        if isinstance(getattr(getattr(random, name), "__self__", None), random.Random):
            ambient.replace(random, name, _from_generator(name))
    for owner, name in ((os, "urandom"), (random, "_urandom")):
        ambient.replace(owner, name, lambda node, size: _entropy_of(node).randbytes(size))
    ambient.replace(random.Random, "seed", _seeded(random.Random.seed))

    for name in ("time", "monotonic", "perf_counter"):
        clock = _wall_clock if name == "time" else _steady_clock
        ambient.replace(time, name, clock)
        ambient.replace(time, f"{name}_ns", _in_nanoseconds(clock))
    vars(datetime)["datetime"] = _Datetime

    ambient.replace(threading.Thread, "start", _escape("a thread"))
    ambient.replace(socket.socket, "__init__", _escape("a socket"))
    ambient.replace(subprocess.Popen, "__init__", _escape("another process"))
    for name in {"system", "fork"}.intersection(dir(os)):
        ambient.replace(os, name, _escape("another process"))


def _entropy_of(node: Runtime) -> random.Random:
    if node not in _entropy:
        boot = node.boot
        _entropy[node] = random.Random(f"entropy/{boot.seed}/{boot.view.id}/{boot.number}")
    return _entropy[node]


def _from_generator(name: str) -> Callable[..., Any]:
    """Each node has its own `random` module, as it would in a process of its own."""

    def call(node: Runtime, *args: Any, **keywords: Any) -> Any:
        if node not in _generators:
            _generators[node] = random.Random()
        return getattr(_generators[node], name)(*args, **keywords)

    return call


def _seeded(seed: Callable[..., None]) -> Callable[..., None]:
    def call(node: Runtime, self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy_of(node).getrandbits(64) if a is None else a, version)

    return call


def _wall_clock(node: Runtime) -> float:
    return node.now()


def _steady_clock(node: Runtime) -> float:
    return node.loop.time()


def _in_nanoseconds(clock: Callable[[Runtime], float]) -> Callable[[Runtime], int]:
    return lambda node: round(clock(node) * 1e9)


def _escape(what: str) -> Callable[..., None]:
    return lambda node, *args, **keywords: cast(Loop, node.loop).escape(what)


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
