"""Provides a real node's event loop, whose clock may run slow or move only when it is told to."""

import asyncio
import selectors
from collections.abc import Callable
from time import monotonic
from typing import Any

from partita.model.limits import SHORTEST_TIMER_S
from partita.node.tasks import STOPS_THE_LOOP, require_callback

_ROUNDS_PER_INSTANT = 64
_SPIN_S = 1e-3


class _Selector(selectors.DefaultSelector):
    def __init__(self, real_timeout: Callable[[float | None], float | None]) -> None:
        super().__init__()
        self._real_timeout = real_timeout

    def select(self, timeout: float | None = None) -> list[Any]:
        return super().select(self._real_timeout(timeout))


class NodeLoop(asyncio.SelectorEventLoop):
    """An event loop that refuses whatever the simulator's loop refuses."""

    def __init__(self, on_rest: Callable[[float | None], None]) -> None:
        """In lockstep, `on_rest` gets the time of the next timer whenever the loop is idle."""
        self.scale = 1.0
        """Real seconds for each of its own."""
        self.held_s: float | None = None
        """In lockstep, the time at which the clock stands."""
        self.has_lockstep_socket = False
        self._on_rest, self._rounds = on_rest, 0
        self._sockets = _Selector(self._real_timeout)
        super().__init__(self._sockets)

    def time(self) -> float:
        return monotonic() / self.scale if self.held_s is None else self.held_s

    def turn_to(self, time_s: float) -> None:
        self.held_s, self._rounds = time_s, 0

    @property
    def has_sockets(self) -> bool:
        own_sockets = 2 if self.has_lockstep_socket else 1  # asyncio has one to wake itself.
        return len(self._sockets.get_map()) > own_sockets

    def has_work(self, besides: object) -> bool:
        """Returns whether a timer is set or a callback is ready.

        The callbacks of the loop itself and of `besides` do not count.
        """
        inside: Any = self  # asyncio has no public way to ask.
        owners = [getattr(handle._callback, "__self__", None) for handle in list(inside._ready)]
        ready = any(owner is not self and owner is not besides for owner in owners)
        return ready or any(not timer.cancelled() for timer in inside._scheduled)

    def _real_timeout(self, timeout_s: float | None) -> float | None:
        if self.held_s is None:
            return timeout_s and timeout_s * self.scale
        inside: Any = self
        if timeout_s is None:
            self._on_rest(None)
        elif timeout_s:
            self._on_rest(inside._scheduled[0].when())
        elif self._rounds < _ROUNDS_PER_INSTANT or inside._stopping:
            self._rounds += 1
            return 0
        else:  # `while not done: await asyncio.sleep(0)` is legal, so spinning takes time.
            self._on_rest(self.held_s + _SPIN_S)
        self._rounds = 0
        return None

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        require_callback(callback)
        return super().call_soon(callback, *args, context=context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        require_callback(callback)
        if self.held_s is not None:
            when = max(when, self.held_s + SHORTEST_TIMER_S)
        return super().call_at(when, callback, *args, context=context)

    def stop(self) -> None:
        raise RuntimeError(STOPS_THE_LOOP)

    def retire(self) -> None:
        super().stop()
