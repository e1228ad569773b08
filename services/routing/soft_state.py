"""State that is forgotten unless it is put there again in time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class SoftState(Generic[K, V]):
    """A table whose entries expire. With None for values, it is a set of timers."""

    def __init__(self, expired: Callable[[K], object] = lambda key: None) -> None:
        """`expired` is called with each key whose time ran out, once its entry is gone."""
        self._values: dict[K, V] = {}
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._expired = expired

    def put(self, key: K, value: V, seconds: float) -> None:
        self.drop(key)
        self._values[key] = value
        self._timers[key] = asyncio.get_running_loop().call_later(seconds, self._end, key)

    def get(self, key: K) -> V | None:
        return self._values.get(key)

    def left(self, key: K) -> float:
        """Returns the seconds until an entry expires."""
        return self._timers[key].when() - asyncio.get_running_loop().time()

    def drop(self, key: K) -> None:
        if key in self._values:
            del self._values[key]
            self._timers.pop(key).cancel()

    def clear(self) -> None:
        for key in self:
            self.drop(key)

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[K]:
        """Goes through a copy of the keys, so the table may change meanwhile."""
        return iter(list(self._values))

    def _end(self, key: K) -> None:
        del self._values[key]
        del self._timers[key]
        self._expired(key)
