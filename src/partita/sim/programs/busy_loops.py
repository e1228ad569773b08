"""Tells a loop that only waits for another thread, or for the clock, from one that computes.

Both must let other threads run. A loop that computes takes about the time that it would. One that
waits could make millions of rounds in a second, so its thread is put to sleep. It is waiting if
its rounds leave the program's variables as they were.
"""

from __future__ import annotations

import gc
import operator
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from enum import Enum
from inspect import CO_OPTIMIZED
from itertools import count
from traceback import walk_stack
from types import FunctionType, GeneratorType, ModuleType, SimpleNamespace
from typing import Any

from google.protobuf.message import Message

from partita.node.isolation import PACKAGE
from partita.sim.programs.kernel import KernelThread
from partita.sim.programs.process import Process

_UNWATCHED_ROUNDS = 16
_ROUNDS_APART = 12
"""Between two snapshots. A loop that cycles through 2, 3, 4 or 6 states is then back at one."""
_FIRST_WINDOW = 64
_MOST_ROUNDS = 2_000_000
_SHORTEST_SLEEP_S, _LATENESS = 0.002, 1 / 16
"""A loop sleeps for that share of the time in which nothing has changed."""
_MOST_OBJECTS, _MOST_ITEMS = 3_000, 100
_LEAST_NANOSECONDS = 10**11
"""A larger number is a time, and no counter."""

_VALUES = frozenset((type(None), bool, int, float, str, bytes))
_CONTAINERS = (list, tuple, dict, set, frozenset, deque, SimpleNamespace, GeneratorType)
_CODE = (type, FunctionType, ModuleType)


@dataclass(slots=True)
class _Snapshot:
    """The program's variables, as one thread can reach them."""

    values: list[object]
    clock_readings: int

    def kept_since(self, earlier: _Snapshot) -> list[object] | None:
        """Returns its values without those that follow the clock, or None if others changed."""
        if self.values == earlier.values:
            return self.values
        if self.clock_readings == earlier.clock_readings or len(self.values) != len(earlier.values):
            return None
        kept: list[object] = []
        for value, before in zip(self.values, earlier.values, strict=True):
            if value == before:
                kept.append(value)
            elif not (type(value) is float or (type(value) is int and value > _LEAST_NANOSECONDS)):
                return None
        return kept


@dataclass(slots=True)
class _Watch:
    """One thread's loops since it last waited. Each is looked at once in ever longer windows."""

    unchanged_since_s: float
    spins: int = 0
    rounds: int = 0
    window_end: int = _FIRST_WINDOW
    rounds_by_loop: dict[str, int] = field(default_factory=dict)
    snapshots: dict[str, _Snapshot | None] = field(default_factory=dict)
    slept_on: list[object] | None = None


class BusyLoopDetector:
    def __init__(self, process: Process, own_modules: Callable[[], Iterable[ModuleType]]) -> None:
        self._process, self._kernel = process, process.kernel
        self._own_modules = own_modules
        self._watches: dict[KernelThread, _Watch] = {}

    def begin_round(self, loop: str) -> bool:
        """Counts a round of the loop at that place, and may sleep. It always returns True."""
        kernel = self._kernel
        kernel.round()
        if (thread := kernel.current) and thread.spins > _UNWATCHED_ROUNDS:
            watch = self._watches.get(thread)
            if watch is None or thread.spins <= watch.spins:  # A wait has reset the count.
                watch = self._watches[thread] = _Watch(self._process.run_time())
            watch.spins = thread.spins
            self._look_at(loop, watch)
        return True

    def _look_at(self, loop: str, watch: _Watch) -> None:
        watch.rounds += 1
        if watch.rounds > watch.window_end:
            if watch.rounds > _MOST_ROUNDS:
                self._process.escape("a loop that computes for seconds")
            watch.window_end *= 2
            watch.rounds_by_loop.clear()
        rounds = watch.rounds_by_loop[loop] = watch.rounds_by_loop.get(loop, -1) + 1
        if rounds == 0:
            watch.snapshots[loop] = self._snapshot()
        elif rounds == _ROUNDS_APART and (earlier := watch.snapshots[loop]):
            snapshot = self._snapshot()
            if snapshot and (kept := snapshot.kept_since(earlier)) is not None:
                self._sleep(watch, kept)

    def _sleep(self, watch: _Watch, values: list[object]) -> None:
        now_s = self._process.run_time()
        if values != watch.slept_on:
            watch.unchanged_since_s = now_s
            self._kernel.wake_spinners()
        watch.slept_on, watch.rounds, watch.window_end = values, 0, _FIRST_WINDOW
        watch.rounds_by_loop.clear()
        self._kernel.spin(max(_SHORTEST_SLEEP_S, _LATENESS * (now_s - watch.unchanged_since_s)))

    def _snapshot(self) -> _Snapshot | None:
        """Copies the program's variables. If there are too many, the loop counts as computing."""
        process = self._process
        variables: list[object] = []
        for module in self._own_modules():
            variables += [value for name, value in vars(module).items() if name[:2] != "__"]
        for frame, _ in walk_stack(sys._getframe()):
            code = frame.f_code
            if code.co_filename in process.program.names and code.co_flags & CO_OPTIMIZED:
                variables += frame.f_locals.values()  # Those of a function, and not of a module.
        values = _reachable(variables)
        return None if values is None else _Snapshot(values, process.clock.readings)


def _reachable(objects: list[Any]) -> list[object] | None:
    """Flattens the objects into plain values. A long container gives its length and start."""
    values: list[object] = []
    seen = set()
    for each in objects:  # The list grows.
        kind = type(each)
        if kind in _VALUES:
            values.append(each if each == each else None)  # NaN differs from itself.
        elif isinstance(each, Enum):
            values.append(each._name_)
        elif not _is_transparent(each):
            values.append(_summary(each))
        elif (identity := id(each)) not in seen:
            seen.add(identity)
            inside = _held_by(each)
            values.append(len(inside))
            objects += inside[:_MOST_ITEMS]
            if len(objects) > _MOST_OBJECTS:
                return None
    return values


def _is_transparent(value: object) -> bool:
    kind = value if isinstance(value, type) else type(value)
    if kind.__module__.startswith((PACKAGE, "queue")):
        return not issubclass(kind, Message)
    return isinstance(value, _CONTAINERS)


def _held_by(value: object) -> list[Any]:
    if isinstance(value, type):
        return [v for name, v in vars(value).items() if name[:2] != "__" and not callable(v)]
    return gc.get_referents(value)


def _summary(value: Any) -> object:
    """What a library's object shows of its state."""
    if isinstance(value, _CODE):
        return None
    if isinstance(value, Message):
        return value.SerializePartialToString()
    if isinstance(value, count):
        return repr(value)
    try:
        return operator.length_hint(value) if isinstance(value, Sized | Iterator) else None
    except Exception:
        return None
