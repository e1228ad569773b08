"""Tasks and futures that hash by creation order, so that sets of them iterate the same each run."""

import asyncio
from itertools import count
from typing import Any

_serials = count(1)
_Plain = asyncio.Future


def restart_serials() -> None:
    global _serials
    _serials = count(1)


def _hash(self: Any) -> int:
    """Given out at the first use in a set, which the run's own order decides."""
    if not self._serial:
        self._serial = next(_serials)
    serial: int = self._serial
    return serial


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

    patches = {"Future": Future, "as_completed": as_completed_in_order}
    vars(asyncio).update(patches)
    gathering = vars(asyncio.tasks)["_GatheringFuture"]
    gathering._serial, gathering.__hash__ = 0, _hash
