"""Keeps a node's tasks alive, and sees that no exception in one goes unnoticed."""

import asyncio
import weakref
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from inspect import CO_COROUTINE
from types import FrameType
from typing import Any

STOPS_THE_LOOP = "a node runs until the harness ends it, so it must not stop the event loop"
_PLAIN = (lambda: None).__code__
_PROGRAMMING_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    NameError,
    TypeError,
)
_unclosable: list[object] = []
"""Coroutines whose bare `except:` survived being closed. Collected, they would loop for ever."""


class CallTimeout(TimeoutError):
    """A `call` got no reply. A task that nobody waits for may end with it."""


class Tasks:
    """The asyncio tasks of one boot."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        blame: Callable[[BaseException, Any], None],
        doubt: Callable[[BaseException | None], None],
    ) -> None:
        """`doubt` is called with a programming error that a task has ended with.

        It is called again, with None, once the solution has retrieved that exception.
        """
        self._loop, self._blame, self._doubt = loop, blame, doubt
        self.doubted: weakref.ref[asyncio.Future[Any]] | None = None
        self.make: Callable[..., asyncio.Task[Any]] = asyncio.Task
        self.running: dict[int, asyncio.Task[Any]] = {}
        self._failed: list[weakref.ref[asyncio.Future[Any]]] = []
        self._sweep_at = 64
        loop.set_task_factory(self._create)
        loop.set_exception_handler(self._escaped)

    def spawn(self, handler: Coroutine[Any, Any, None]) -> None:
        """Runs a coroutine that lets no exception out, and so needs no callback at its end."""
        task = self.make(handler, loop=self._loop)
        self.running[id(task)] = task
        if len(self.running) > self._sweep_at:
            self.running = {key: each for key, each in self.running.items() if not each.done()}
            self._sweep_at = 2 * len(self.running) + 64

    def blame_unretrieved(self) -> None:
        """Reports each exception that a task ended with and nobody retrieved.

        asyncio speaks up only when a task is collected, and a solution may keep it for ever.
        """
        for task in filter(None, [reference() for reference in self._failed]):
            if _unretrieved(task):
                self._escaped(self._loop, {"exception": task.exception()})
        self._failed.clear()

    def close(self) -> None:
        """Unwinds the tasks that still run. The node's outlet must be shut by now."""
        for task in list(self.running.values()):
            chain = [] if task.done() else list(_awaited(task.get_coro()))
            for coroutine in chain[:1]:
                # As the current task, so that a bare `except:` can await again and not spin.
                with suppress(BaseException):
                    asyncio.tasks._enter_task(self._loop, task)
                    try:
                        coroutine.close()
                    finally:
                        asyncio.tasks._leave_task(self._loop, task)
            _unclosable.extend(coroutine for coroutine in chain if coroutine.cr_frame)
        self.running.clear()

    def _create(self, loop: asyncio.AbstractEventLoop, coro: Any, **options: Any) -> Any:
        task = self.make(coro, loop=loop, **options)
        self.running[id(task)] = task
        task.add_done_callback(self._ended)
        return task

    def watch(self, future: asyncio.Future[Any]) -> asyncio.Future[Any]:
        """Watches a future that takes over the exceptions of tasks, as that of `gather` does."""
        future.add_done_callback(self._ended)
        return future

    def _ended(self, task: asyncio.Future[Any]) -> None:
        self.running.pop(id(task), None)
        if _unretrieved(task):
            if len(self._failed) % 1024 == 1023:
                self._failed = [reference for reference in self._failed if reference()]
            self._failed.append(weakref.ref(task))
            self._loop.call_soon(self._raise_doubt, self._failed[-1])

    def _raise_doubt(self, reference: weakref.ref[asyncio.Future[Any]]) -> None:
        """Tells the harness at once of a programming error that nobody has retrieved.

        Otherwise a crash before the end of the run would hide it.
        """
        task = reference()
        if (
            task
            and not self.doubted
            and _unretrieved(task)
            and isinstance(task._exception, _PROGRAMMING_ERRORS)
        ):
            self.doubted = reference
            self._doubt(task._exception)

    def review_doubt(self) -> None:
        task = self.doubted and self.doubted()
        if not (task and _unretrieved(task)):
            self.doubted = None
            self._doubt(None)

    def _escaped(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error and not isinstance(error, CallTimeout | asyncio.CancelledError):
            self._blame(error, getattr(context.get("handle"), "_callback", None))


def _unretrieved(task: asyncio.Future[Any]) -> bool:
    """Returns whether a task has an exception that nobody has retrieved.

    Asking the task for its exception would count as retrieving it.
    """
    return bool(task._log_traceback)


def _awaited(awaitable: Any) -> Iterator[Any]:
    """Yields the chain of coroutines below one, outermost first."""
    while getattr(awaitable, "cr_frame", None):
        yield awaitable
        awaitable = awaitable.cr_await


def waiting_frames(awaitable: Any) -> Iterator[tuple[FrameType, int]]:
    return ((each.cr_frame, each.cr_frame.f_lineno) for each in _awaited(awaitable))


def require_callback(callback: Any) -> None:
    """Raises TypeError unless the callback is a plain function.

    asyncio would notice only later, when the line that made the mistake is off the stack.
    """
    if not callable(callback) or getattr(callback, "__code__", _PLAIN).co_flags & CO_COROUTINE:
        raise TypeError(
            "a callback must be a plain function, passed without calling it. "
            "For an `async def`, use asyncio.create_task"
        )
