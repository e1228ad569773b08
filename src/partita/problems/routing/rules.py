"""Makes properties of checks that yield their findings, and then whether the run tested them.

A lab first reads a history into a form of its own, here called a run, which its checks then take.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import Generic, TypeVar

from partita.kit import CheckResult, History, Property, safety

RunT = TypeVar("RunT")
Results = Iterator[CheckResult]
"""What a check yields. The first that is not None counts."""


@dataclass(frozen=True)
class Rules(Generic[RunT]):
    """A decorator for the checks of one lab, given the function that reads its runs."""

    read: Callable[[History], RunT]

    def __call__(
        self, name: str, *, at_end: bool = False, from_boot: bool = False
    ) -> Callable[[Callable[[RunT], Results]], Property]:
        """Makes a property of a check, whose docstring is the meaning.

        Give `from_boot` to one that rests on messages that may be as old as the cluster. A load
        judges all others, since it sends its own packets to groups of its own.
        """

        def make_property(check: Callable[[RunT], Results]) -> Property:
            @wraps(check)
            def first_result(history: History) -> CheckResult:
                return next(filter(None, check(self.read(history))), None)

            return replace(safety(name)(first_result), at_end=at_end, from_boot=from_boot)

        return make_property
