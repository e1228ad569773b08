"""Gives a simulated node seeded randomness and virtual time wherever it looks for them."""

import asyncio
import os
import random
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from partita.node import ambient, fixed_environment, loader
from partita.node.ambient import RunningNode, escaping
from partita.node.runtime import Runtime
from partita.sim import futures
from partita.sim.loop import Handle

_generators: WeakKeyDictionary[RunningNode, random.Random] = WeakKeyDictionary()
_entropy: WeakKeyDictionary[RunningNode, random.Random] = WeakKeyDictionary()


def install() -> None:
    """Changes the standard library for the whole process, so only a worker calls it."""
    fixed_environment.install()
    loader.install()
    futures.install()
    vars(asyncio).update(Handle=Handle, TimerHandle=Handle)
    sys.set_asyncgen_hooks(finalizer=_close_generator)

    for name in random.__all__:
        if isinstance(getattr(getattr(random, name), "__self__", None), random.Random):
            ambient.replace(random, name, _from_generator(name))
    for owner, name in ((os, "urandom"), (random, "_urandom")):
        ambient.replace(owner, name, lambda node, size: _entropy_of(node).randbytes(size))
    ambient.replace(random.Random, "seed", _seeded(random.Random.seed))

    for name in ("monotonic", "perf_counter"):
        ambient.replace(time, name, lambda node: node.monotonic())
        ambient.replace(time, f"{name}_ns", lambda node: round(node.monotonic() * 1e9))

    ambient.replace(threading.Thread, "start", escaping("a thread"))
    ambient.replace(socket.socket, "__init__", escaping("a socket"))
    ambient.replace(subprocess.Popen, "__init__", escaping("another process"))
    for name in {"system", "fork"}.intersection(dir(os)):
        ambient.replace(os, name, escaping("another process"))


def _close_generator(generator: Any) -> None:
    """Closes an async generator that is dropped halfway, as asyncio's own loop does."""
    if isinstance(ambient.current, Runtime):
        ambient.current.loop.create_task(generator.aclose())


def _entropy_of(node: RunningNode) -> random.Random:
    if node not in _entropy:
        boot = node.boot
        _entropy[node] = random.Random(f"entropy/{boot.seed}/{boot.view.id}/{boot.number}")
    return _entropy[node]


def _from_generator(name: str) -> Callable[..., Any]:
    """Returns a `random` function that draws from the running node's own generator."""

    def call(node: RunningNode, *args: Any, **keywords: Any) -> Any:
        if node not in _generators:
            _generators[node] = random.Random()
        return getattr(_generators[node], name)(*args, **keywords)

    return call


def _seeded(seed: Callable[..., None]) -> Callable[..., None]:
    def call(node: RunningNode, self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy_of(node).getrandbits(64) if a is None else a, version)

    return call
