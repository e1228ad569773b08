"""Who does the jobs of a check, a sweep or a grading: some members, each with a process to itself.

This is the crew of this machine. `scheduler` has one that works on others.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Member(Protocol):
    def close(self) -> None:
        """From any thread, in the middle of a job too, and more than once."""


M = TypeVar("M", bound=Member)
M_co = TypeVar("M_co", bound=Member, covariant=True)


class Crew(Protocol[M_co]):
    """Threads share it."""

    def do(self, job: Callable[Concatenate[M_co, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Waits for a free member to do the job. All that it takes and gives must pickle."""

    def close(self) -> None: ...


class Site(Protocol):
    def __call__(self, hire: Callable[[], M], size: int) -> Crew[M]: ...


class LocalCrew(Generic[M]):
    def __init__(self, hire: Callable[[], M], size: int) -> None:
        self._members = [hire() for _ in range(size)]
        self._free: SimpleQueue[M] = SimpleQueue()
        for member in self._members:
            self._free.put(member)

    def do(self, job: Callable[Concatenate[M, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        member = self._free.get()
        try:
            return job(member, *args, **kwargs)
        finally:
            self._free.put(member)

    def close(self) -> None:
        """Side by side, since one with a cluster takes a while."""
        with ThreadPoolExecutor(len(self._members)) as threads:
            list(threads.map(lambda member: member.close(), self._members))


def here(hire: Callable[[], M], size: int) -> Crew[M]:
    return LocalCrew(hire, size)


class Aside:
    """A way for a job to tell of its progress. On another machine, nobody hears it."""

    def __init__(self, say: Callable[[str], None] = lambda text: None) -> None:
        self._say = say

    def __call__(self, text: str) -> None:
        self._say(text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Aside, ()
