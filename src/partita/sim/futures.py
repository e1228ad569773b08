"""Makes tasks, futures and a solution's own objects hash by order of use, not by address.

Sets of them then iterate the same way in every process.
"""

import asyncio
import builtins
import dataclasses
from itertools import count
from typing import Any

from partita.node.base import Node
from partita.node.isolation import PACKAGE

_serials = count(1)
_objects: dict[int, tuple[int, object]] = {}
_Plain = asyncio.Future


def restart_serials() -> None:
    global _serials
    _serials = count(1)
    _objects.clear()


def _hash(self: Any) -> int:
    """Returns a serial number, given out at first use, which the run's own order decides."""
    if not self._serial:
        self._serial = next(_serials)
    serial: int = self._serial
    return serial


def _hash_object(self: object) -> int:
    """Does as `_hash` for the solution's own objects, without adding an attribute."""
    if id(self) not in _objects:
        _objects[id(self)] = next(_serials), self
    serial, _ = _objects[id(self)]
    return serial


def _replace_address_hash(kind: Any) -> None:
    """Makes a class hash by order of use, unless it or a base has its own hash."""
    if kind.__hash__ is object.__hash__:
        kind.__hash__ = _hash_object
    elif kind.__hash__ is _hash_object:
        for base in kind.__mro__[1:-1]:
            if vars(base).get("__hash__", _hash_object) is not _hash_object:
                kind.__hash__ = vars(base)["__hash__"]
                return


class _StandsForFuture(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if cls is Future:
            return isinstance(instance, _Plain)
        return super().__instancecheck__(instance)


class Future(_Plain[Any], metaclass=_StandsForFuture):
    _serial = 0
    __hash__ = _hash


class Task(asyncio.Task[Any]):
    _serial = 0
    __hash__ = _hash


def install() -> None:
    as_completed = asyncio.as_completed

    def as_completed_in_order(awaitables: Any, **options: Any) -> Any:
        return as_completed(list(map(asyncio.ensure_future, awaitables)), **options)

    build_class = builtins.__build_class__

    def build_hashed_class(*args: Any, **keywords: Any) -> Any:
        made = build_class(*args, **keywords)
        if args[2:] == (Node,):
            return made  # It has one instance, and this would cost time at every boot.
        if isinstance(made, type) and made.__module__.startswith(PACKAGE):
            _replace_address_hash(made)
        return made

    make_dataclass = vars(dataclasses)["_process_class"]

    def make_hashed_dataclass(kind: Any, *args: Any, **keywords: Any) -> Any:
        """Hides our hash from `dataclass`, which would keep it as the author's."""
        if vars(kind).get("__hash__") is not _hash_object:
            return make_dataclass(kind, *args, **keywords)
        del kind.__hash__
        _replace_address_hash(made := make_dataclass(kind, *args, **keywords))
        return made

    vars(dataclasses)["_process_class"] = make_hashed_dataclass
    builtins.__build_class__ = build_hashed_class
    patches = {"Future": Future, "as_completed": as_completed_in_order}
    vars(asyncio).update(patches)
    hash_by_use(vars(asyncio.tasks)["_GatheringFuture"])


def hash_by_use(kind: Any) -> None:
    """Makes a library's class hash by order of use."""
    kind._serial, kind.__hash__ = 0, _hash
