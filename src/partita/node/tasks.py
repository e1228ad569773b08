"""Keeps a node's tasks alive, and sees that no exception in one goes unnoticed."""

import asyncio
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType
from typing import Any


class CallTimeout(TimeoutError):
    """A `call` got no reply. A task that nobody waits for may end with it."""


class Tasks:
    def __init__(
        self, loop: asyncio.AbstractEventLoop, blame: Callable[[BaseException, Any], None]
    ) -> None:
        self._loop, self._blame = loop, blame
        self.make: Callable[..., asyncio.Task[Any]] = asyncio.Task
        self._running: dict[int, asyncio.Task[Any]] = {}
        self._failed: list[weakref.ref[asyncio.Future[Any]]] = []
        loop.set_task_factory(self._create)
        loop.set_exception_handler(self._escaped)

    def blame_unretrieved(self) -> None:
        """asyncio speaks up only when a task is collected, and a solution may keep it for ever."""
        for task in filter(None, [reference() for reference in self._failed]):
            if _unretrieved(task):
                self._escaped(self._loop, {"exception": task.exception()})
        self._failed.clear()

    def close(self) -> None:
        """Unwind what still runs, now, while the node's outlet is shut."""
        for task in list(self._running.values()):
            with suppress(BaseException):
                task.get_coro().close()
        self._running.clear()

    def _create(self, loop: asyncio.AbstractEventLoop, coro: Any, **options: Any) -> Any:
        task = self.make(coro, loop=loop, **options)
        self._running[id(task)] = task
        task.add_done_callback(self._ended)
        return task

    def watch(self, future: asyncio.Future[Any]) -> asyncio.Future[Any]:
        """For futures that take over the exceptions of tasks, as that of `gather` does."""
        future.add_done_callback(self._ended)
        return future

    def _ended(self, task: asyncio.Future[Any]) -> None:
        self._running.pop(id(task), None)
        if _unretrieved(task):
            if len(self._failed) % 1024 == 1023:
                self._failed = [reference for reference in self._failed if reference()]
            self._failed.append(weakref.ref(task))

    def _escaped(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error and not isinstance(error, CallTimeout | asyncio.CancelledError):
            self._blame(error, getattr(context.get("handle"), "_callback", None))


def _unretrieved(task: asyncio.Future[Any]) -> bool:
    """Asking the task for its exception would count as retrieving it."""
    return bool(task._log_traceback)


def waiting_frames(awaitable: Any) -> Iterator[tuple[FrameType, int]]:
    """The chain of awaits below a coroutine, outermost first."""
    while frame := getattr(awaitable, "cr_frame", None):
        yield frame, frame.f_lineno
        awaitable = awaitable.cr_await
