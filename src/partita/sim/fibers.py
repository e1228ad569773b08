"""Runs the harness's own coroutines straight from the scheduler, far more cheaply than tasks."""

from collections.abc import Callable, Coroutine, Generator
from types import coroutine
from typing import Any

from partita.sim.loop import Scheduler


class Fiber:
    __slots__ = ("_done", "_scheduler", "_value", "_work")

    def __init__(
        self, scheduler: Scheduler, work: Coroutine[Any, Any, Any], done: Callable[[Any], None]
    ) -> None:
        self._scheduler, self._work, self._done = scheduler, work, done
        self.wake(None)

    def wake(self, value: Any) -> None:
        """Resumes the fiber with `value`, after whatever is running now."""
        self._value = value
        self._scheduler.ready.append(self)

    def run(self, entry: object = None) -> None:
        value, self._value = self._value, None
        try:
            arrange, arguments = self._work.send(value)
        except StopIteration as end:
            self._done(end.value)
        else:
            arrange(self, *arguments)

    def close(self) -> None:
        self._work.close()


@coroutine
def suspend(arrange: Callable[..., None], *arguments: Any) -> Generator[Any, Any, Any]:
    """Calls `arrange(fiber, *arguments)`, which must see to it that the fiber goes on."""
    return (yield arrange, arguments)
