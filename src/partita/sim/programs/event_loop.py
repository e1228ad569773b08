"""Runs asyncio's event loop on a simulated thread, with the simulator's clock and no selector."""

import asyncio
import inspect
import signal
import sys
import weakref
from asyncio import events
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from heapq import heappop, heappush
from itertools import count
from typing import Any, NoReturn

from partita.model.limits import SHORTEST_TIMER_S
from partita.sim import futures
from partita.sim.programs.kernel import KernelThread, ProcessEnded, Timer, current_kernel
from partita.sim.programs.process import Process

_CLOCK_RESOLUTION_S = 1e-9
_ROUND_S = 1e-5
"""About how long a round of a real loop takes."""
_ROUNDS_PER_PAUSE = 20
_LONGEST_POLL_S = 0.05
_HELD_BACK = 0.4
"""The chance that an event waits for another round, in a run with preemption."""
_TRIES_TO_CLOSE = 5
"""A coroutine may wait again in each of its `finally` blocks."""


class Task(asyncio.Task[Any]):
    """A task whose name and hash follow from the run, and which its loop keeps until it is done."""

    serves: Any = None
    """The call whose handler it runs."""

    def __init__(self, coro: Any, *, loop: Any = None, name: Any = None, **options: Any) -> None:
        loop = loop or asyncio.get_event_loop()
        number = next(loop.process.task_numbers)
        # Real tasks hash by address, so each seed gives a set of them another order.
        self._hash = hash((loop.process.boot.seed, number))
        super().__init__(coro, loop=loop, name=name or f"Task-{number}", **options)
        loop.tasks[self] = None
        loop.progress += 1
        self.add_done_callback(_forget, context=loop.own_context)

    def __hash__(self) -> int:
        return self._hash


def _forget(task: Any) -> None:
    loop = task.get_loop()
    del loop.tasks[task]
    if task._log_traceback:
        loop.call_soon(_note_if_unheard, weakref.ref(task), context=loop.own_context)


def _note_if_unheard(failed: Callable[[], Any]) -> None:
    """Logs a task's unawaited error now. asyncio would wait until the task is dropped."""
    if (task := failed()) and task._log_traceback:
        task.get_loop().process.note_exception(f"the task {task.get_name()}", task._exception)


class EventLoop(asyncio.BaseEventLoop):
    """Runs callbacks in the order that asyncio promises. Only `post` leaves the order open."""

    _ready: deque[events.Handle]
    _stopping: bool

    def __init__(self) -> None:
        super().__init__()
        self._kernel = kernel = current_kernel()
        self.process: Process = kernel.node  # type: ignore[assignment]
        self.tasks: dict[Task, None] = {}

        self.timers: list[tuple[float, int, events.TimerHandle]] = []
        self.own_context = Context()
        self.thread: KernelThread | None = None
        """The one that runs it."""
        self.interrupted_task: Any = None
        """The one whose thread has blocked or been preempted, if any."""
        self.rounds = 0
        self.progress = 0
        """Counts tasks, futures and events. A loop that is busy and makes none only polls."""
        self._posted: list[Callable[[], object]] = []
        self._timer_order = count()
        self._alarm: Timer | None = None
        self._alarm_s: float | None = None
        self._is_idle = False
        self._busy_rounds = self._progress_seen = 0
        self._polled_s = 0.0
        self._signals: set[int] = set()
        kernel.event_loops.append(self)

    def time(self) -> float:
        return self.process.clock.read()

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        """Sets a timer without reading the clock, so that equal delays end in one round."""
        return self.call_at(self.process.monotonic() + delay, callback, *args, context=context)

    def create_future(self) -> Any:
        self.progress += 1
        return futures.Future(loop=self)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        """Sets a timer. Those of one instant keep their order, as on a real clock that moves on."""
        self._check_closed()  # type: ignore[attr-defined]
        timer = events.TimerHandle(when, callback, args, self, context)
        heappush(self.timers, (when, next(self._timer_order), timer))
        return timer

    def post(self, callback: Callable[[], object]) -> None:
        """Has the loop hear of an event from outside. The search may let others overtake it."""
        self._posted.append(callback)
        self._write_to_self()

    def _write_to_self(self) -> None:
        if self._is_idle and self.thread:
            self.thread.wake()

    # Running.

    def run_forever(self) -> None:
        self._check_running()  # type: ignore[attr-defined]
        self._kernel.require_alive()
        thread = self.thread = self._kernel.current
        assert thread
        thread.running_loop = self
        try:
            super().run_forever()
        finally:
            self.thread = thread.running_loop = None
            self._set_alarm(None)

    def switch_away(self, switch: Callable[[], object]) -> None:
        """Lets other simulated threads run. Python keeps the running loop for each real thread."""
        task = self.interrupted_task = None if self._is_idle else asyncio.current_task(self)
        hooks = sys.get_asyncgen_hooks()
        if task:
            asyncio._leave_task(self, task)
        events._set_running_loop(None)
        sys.set_asyncgen_hooks(None, None)
        try:
            switch()
        finally:
            self.interrupted_task = None
            sys.set_asyncgen_hooks(*hooks)
            events._set_running_loop(self)
            if task:
                asyncio._enter_task(self, task)

    def _run_once(self) -> None:
        kernel, ready, timers, thread = self._kernel, self._ready, self.timers, self.thread
        assert thread
        self.rounds += 1
        if ready or self._posted or self._stopping:
            self._busy_rounds += 1
            if self._busy_rounds % _ROUNDS_PER_PAUSE == 0:
                self._let_time_pass()
        else:
            self._sleep_until_work()
        kernel.point()
        if self._posted:
            self._take_posted()
        if timers:
            end_s = self.process.monotonic() + _CLOCK_RESOLUTION_S
            while timers and timers[0][0] < end_s:
                ready.append(heappop(timers)[2])
        kernel.scheduler.steps += 1
        for _ in range(len(ready)):
            handle = ready.popleft()
            if not handle._cancelled:
                thread.spins = 0
                handle._run()
                if kernel.dead:  # A task takes the exception that unwinds its thread for its own.
                    raise ProcessEnded

    def _take_posted(self) -> None:
        posted, self._posted = self._posted, []
        self.progress += 1
        if self.process.machine.preemption and (self._ready or len(posted) > 1):
            choices = self.process.machine.choices.stream("events {}", self.process.view.id)
            all_posted, posted = posted, []
            for callback in all_posted:
                (self._posted if choices.chance(_HELD_BACK) else posted).append(callback)
        for callback in posted:
            callback()

    def _next_timer_s(self) -> float | None:
        timers = self.timers
        while timers and timers[0][2]._cancelled:
            heappop(timers)
        return timers[0][0] if timers else None

    def _sleep_until_work(self) -> None:
        self._set_alarm(self._next_timer_s())
        self._busy_rounds, self._polled_s = 0, 0.0
        self._wait(None)

    def _set_alarm(self, due_s: float | None) -> None:
        """Keeps one timer of the kernel's for as long as the loop's first timer stays the same."""
        if self._alarm and self._alarm.action and due_s == self._alarm_s:
            return
        if self._alarm:
            self._alarm.action = None
            self._alarm = None
        if due_s is not None:
            self._alarm_s = due_s
            self._alarm = self._kernel.call_later(
                due_s - self.process.monotonic(), self._write_to_self
            )

    def _let_time_pass(self) -> None:
        """Lets time pass in a busy loop, and ever more of it in one that only polls."""
        pause_s, began_s = _ROUNDS_PER_PAUSE * _ROUND_S, self.process.monotonic()
        if self.progress == self._progress_seen:
            pause_s = min(max(pause_s, self._polled_s / 16), _LONGEST_POLL_S)
        if (due_s := self._next_timer_s()) is not None:
            pause_s = max(SHORTEST_TIMER_S, min(pause_s, due_s - began_s))
        self._progress_seen = self.progress
        self._wait(pause_s)
        self._polled_s += self.process.monotonic() - began_s

    def _wait(self, timeout_s: float | None) -> None:
        self._is_idle = True
        self._kernel.wait(self, timeout_s)
        self._is_idle = False

    # Errors and endings.

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if self._kernel.dead:
            return
        if self._kernel.current or not self.get_exception_handler():
            super().call_exception_handler(context)
        else:  # The garbage collector has called, and the program's code needs a thread.
            self.post(lambda: self.call_exception_handler(context))

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """Leaves out the reprs that asyncio would log, which hold addresses."""
        heading = "Exception in callback" if "handle" in context else context.get("message", "")
        if error := context.get("exception"):
            self.process.print_exception(error, heading)
        else:
            self.process.write_output(2, f"{heading}\n")

    def abandon(self) -> None:
        """Ends the coroutines of a dead process now, or they would run on when they are freed."""
        for generator in list(self._asyncgens):  # type: ignore[attr-defined]
            _close(generator.ag_await)
        while self.tasks:
            task, _ = self.tasks.popitem()
            _close(task.get_coro())
        self._ready.clear()
        self._posted.clear()
        self.timers.clear()

    def _asyncgen_finalizer_hook(self, generator: Any) -> None:
        if not self._kernel.dead:
            super()._asyncgen_finalizer_hook(generator)  # type: ignore[misc]

    def close(self) -> None:
        super().close()
        self.timers.clear()
        if not self.tasks and self in self._kernel.event_loops:
            self._kernel.event_loops.remove(self)

    def __del__(self, *_: object) -> None:
        """Does nothing, since the loop holds nothing of the system's to warn of."""

    # What a real loop asks of the system.

    def set_debug(self, enabled: bool) -> None:
        """Keeps the debug mode off, since it would only log real times and addresses."""
        self._debug = False

    def add_signal_handler(self, sig: Any, callback: Any, *args: Any) -> None:  # type: ignore[override]
        if asyncio.iscoroutine(callback) or inspect.iscoroutinefunction(callback):
            raise TypeError("coroutines cannot be used with add_signal_handler()")
        if not on_main_thread():
            raise RuntimeError("set_wakeup_fd only works in main thread of the main interpreter")
        signal.signal(sig, lambda *_: self.call_soon_threadsafe(callback, *args))
        self._signals.add(sig)

    def remove_signal_handler(self, sig: Any) -> bool:
        if sig not in self._signals:
            return False
        self._signals.remove(sig)
        signal.signal(sig, signal.SIG_DFL)
        return True

    def _outside(self, *args: Any, **options: Any) -> NoReturn:
        self.process.escape("the real network or another process")

    create_connection = create_server = create_datagram_endpoint = _outside
    create_unix_connection = create_unix_server = getaddrinfo = getnameinfo = _outside
    subprocess_exec = subprocess_shell = _outside
    add_reader = add_writer = connect_read_pipe = connect_write_pipe = _outside  # type: ignore[assignment]


def _close(coroutine: Any) -> None:
    for _ in range(_TRIES_TO_CLOSE if hasattr(coroutine, "close") else 0):
        with suppress(BaseException):
            coroutine.close()
            return


def on_main_thread() -> bool:
    kernel = current_kernel()
    process: Any = kernel.node
    return kernel.current is not None and kernel.current.owner is process.main_thread
