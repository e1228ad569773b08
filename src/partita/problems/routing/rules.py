"""Makes properties of checks that yield findings, and that count only if a run tested them.

A lab first reads a history into a form of its own, here called a run, which its checks then take.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import Generic, TypeVar

from partita.kit import Finding, History, Property, only_kept_if, safety

RunT = TypeVar("RunT")


@dataclass(frozen=True)
class Evidence(Generic[RunT]):
    """What a run must have had for a property to count as tested."""

    is_in: Callable[[RunT], bool]
    otherwise: str
    """Why the property was not judged."""


def evidence(otherwise: str) -> Callable[[Callable[[RunT], bool]], Evidence[RunT]]:
    """Makes evidence of a condition on a run. `otherwise` says what a run without it lacked."""
    return lambda is_in: Evidence(is_in, otherwise)


@dataclass(frozen=True)
class Rules(Generic[RunT]):
    """A decorator for the checks of one lab, given the function that reads its runs."""

    read: Callable[[History], RunT]

    def __call__(
        self, name: str, tested: Evidence[RunT], *, at_end: bool = False, from_boot: bool = False
    ) -> Callable[[Callable[[RunT], Iterator[Finding]]], Property]:
        """Makes a property of a check. Its docstring is the meaning, and its first finding counts.

        Give `from_boot` to one that rests on messages that may be as old as the cluster. A load
        judges all others, since it sends its own packets to groups of its own.
        """

        def make_property(check: Callable[[RunT], Iterator[Finding]]) -> Property:
            @wraps(check)
            def first_finding(history: History) -> Finding | None:
                return next(check(self.read(history)), None)

            made = replace(safety(name)(first_finding), at_end=at_end, from_boot=from_boot)
            return only_kept_if(
                made, lambda history: tested.is_in(self.read(history)), tested.otherwise
            )

        return make_property
