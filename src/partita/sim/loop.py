# The loop leaves out, or narrows, what a simulation has no use for.
# mypy: disable-error-code="override, assignment"
"""Runs asyncio on a virtual clock: one loop for each boot of each node, under one scheduler."""

import asyncio
from asyncio import events
from collections.abc import Callable
from contextvars import Context, copy_context
from heapq import heappop, heappush
from typing import Any, NoReturn, Protocol

from partita.engine.event_queue import Entry, EventQueue
from partita.model.limits import SHORTEST_TIMER_S
from partita.node import ambient, isolation
from partita.node.runtime import Runtime
from partita.node.tasks import STOPS_THE_LOOP, require_callback
from partita.sim.futures import Future

_ROUNDS_PER_INSTANT = 32


class Halt(BaseException):
    """Unwinds a solution's step once the run has its verdict."""


class Runnable(Protocol):
    def run(self) -> None: ...


class Scheduler:
    """Runs what is ready and then what is due, as asyncio's loop does. Waiting takes no time."""

    def __init__(self, queue: EventQueue) -> None:
        self.queue = queue
        self.ready: list[Runnable] = []
        self.after_step: Callable[[], None] | None = None
        self.steps = 0
        self.loop: Loop | None = None
        self.stopped = False

    def enter(self, loop: "Loop") -> None:
        if isolation.active:
            isolation.switch_to(loop.runtime)
        self.loop, ambient.current = loop, loop.runtime
        events._set_running_loop(loop)

    def run(self, steps: int) -> None:
        """Runs until `stopped` is set or about `steps` more have been taken."""
        queue, entries, limit = self.queue, self.queue.entries, self.steps + steps
        rounds, busy_since_s = 0, queue.now
        while self.steps < limit and not self.stopped:
            if self.ready:
                self._run_ready()
            if not self.ready:
                if self.stopped:
                    return
                rounds, busy_since_s = 0, entries[0][0]
            elif not entries or entries[0][0] > queue.now:
                # `while not done: await asyncio.sleep(0)` is legal, so spinning takes time.
                rounds += 1
                if rounds % _ROUNDS_PER_INSTANT == 0:
                    later_s = queue.now + max(1e-3, (queue.now - busy_since_s) / 16)
                    queue.now = min(later_s, entries[0][0]) if entries else later_s
                continue
            entry = heappop(entries)
            if entry[0] > queue.now:
                queue.now = entry[0]
            self.steps += 1
            entry[2](entry)
            if self.after_step:
                self.after_step()

    def leave(self) -> None:
        if isolation.active:
            isolation.switch_to(None)
        self.loop = ambient.current = None
        events._set_running_loop(None)

    def _run_ready(self) -> None:
        batch, self.ready = self.ready, []
        for handle in batch:
            self.steps += 1
            handle.run()
            if self.after_step:
                self.after_step()


class Handle:
    __slots__ = ("_args", "_callback", "_cancelled", "_context", "_loop", "_when")

    def __init__(
        self, loop: "Loop", callback: Callable[..., Any], args: Any, context: Context | None
    ) -> None:
        self._loop, self._callback, self._args = loop, callback, args
        self._context = copy_context() if context is None else context
        self._cancelled = False
        self._when = 0.0

    def run(self, entry: Entry | None = None) -> None:
        loop = self._loop
        if self._cancelled:
            return
        if loop.halted:
            loop.park(self, entry)
            return
        if loop.scheduler.loop is not loop:
            loop.scheduler.enter(loop)
        try:
            self._context.run(self._callback, *self._args)
        except Halt:
            pass
        except BaseException as error:
            loop.call_exception_handler({"exception": error, "handle": self})

    def cancel(self) -> None:
        self._cancelled, self._args = True, ()

    def cancelled(self) -> bool:
        return self._cancelled

    def when(self) -> float:
        return self._when


class Loop(asyncio.AbstractEventLoop):
    def __init__(self, scheduler: Scheduler, escape: Callable[[str], NoReturn]) -> None:
        self.scheduler = scheduler
        self.runtime: Runtime | None = None
        self.halted = False
        self.escape = escape
        self._queue = scheduler.queue
        self._parked_ready: list[Runnable] = []
        self._parked_timers: list[Entry] = []
        self._task_factory: Any = None
        self._exception_handler: Any = None

    def park(self, handle: Handle, entry: Entry | None) -> None:
        if entry:
            self._parked_timers.append(entry)
        else:
            self._parked_ready.append(handle)

    def resume(self) -> None:
        self.halted = False
        self.scheduler.ready += self._parked_ready
        self._parked_ready.clear()
        self._queue.put_back(self._parked_timers)

    def time(self) -> float:
        return self._queue.now

    def call_soon(self, callback: Any, *args: Any, context: Context | None = None) -> Any:
        if context is None:  # Futures and tasks pass one.
            require_callback(callback)
        self.scheduler.ready.append(handle := Handle(self, callback, args, context))
        return handle

    call_soon_threadsafe = call_soon

    def call_later(
        self, delay: float, callback: Any, *args: Any, context: Context | None = None
    ) -> Any:
        return self.call_at(self._queue.now + delay, callback, *args, context=context)

    def call_at(
        self, when: float, callback: Any, *args: Any, context: Context | None = None
    ) -> Any:
        require_callback(callback)
        queue, handle = self._queue, Handle(self, callback, args, context)
        soonest_s = queue.now + SHORTEST_TIMER_S
        handle._when = when = when if when > soonest_s else soonest_s
        heappush(queue.entries, (when, next(queue.order), handle.run))
        return handle

    def create_future(self) -> Any:
        return Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> Any:
        return self._task_factory(self, coro, **options)

    def set_task_factory(self, factory: Any) -> None:
        self._task_factory = factory

    def get_task_factory(self) -> Any:
        return self._task_factory

    def set_exception_handler(self, handler: Any) -> None:
        self._exception_handler = handler

    def get_exception_handler(self) -> Any:
        return self._exception_handler

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if self._exception_handler:
            self._exception_handler(self, context)

    def get_debug(self) -> bool:
        return False

    def set_debug(self, enabled: bool) -> None:
        """Does nothing, since there is no debug mode here."""

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def run_until_complete(self, future: Any) -> NoReturn:
        raise RuntimeError("the event loop is already running. Write `await ...` instead")

    def stop(self) -> NoReturn:
        raise RuntimeError(STOPS_THE_LOOP)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> NoReturn:
        self.escape("a thread")

    def _outside(self, *args: Any, **options: Any) -> NoReturn:
        self.escape("the real network or another process")

    create_connection = create_server = create_datagram_endpoint = getaddrinfo = _outside
    create_unix_connection = create_unix_server = subprocess_exec = subprocess_shell = _outside
    add_reader = add_writer = add_signal_handler = _outside
