"""Keeps the user told of a long wait."""

from collections.abc import Callable
from threading import Event, Thread
from time import monotonic
from typing import Self

_EVERY_S = 3.0


class ProgressTicker:
    """Says what is going on whenever nothing has been said for a few seconds.

    It has a thread of its own, because building an image or judging a run blocks the main one.
    """

    def __init__(self, say: Callable[[str], None]) -> None:
        self.doing: Callable[[], str] = lambda: "Starting"
        self._say = say
        self._began_s = self._said_s = monotonic()
        self._over = Event()
        self._thread = Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def say(self, text: str) -> None:
        """Says it at once, and again until something else is going on."""
        self.doing, self._said_s = lambda: text, monotonic()
        self._say(text)

    def _repeat(self) -> None:
        while not self._over.wait(self._said_s + _EVERY_S - monotonic()):
            if (now_s := monotonic()) >= self._said_s + _EVERY_S:
                self._said_s = now_s
                self._say(f"{self.doing()} ({now_s - self._began_s:.0f}s)")
