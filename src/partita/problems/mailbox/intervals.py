"""Stretches of a trace in which something was surely so, such as a letter being on offer."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import inf
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from partita.kit import History, per_history
from partita.kit.holdups import ROUNDING_S, lost_s

T = TypeVar("T")
REACTION_S = 0.5
"""The handout gives a keeper this long to deal with what has reached it."""


class Interval(NamedTuple, Generic[T]):
    """The positions between which something held of `subject`. It is looked up by `key`."""

    key: int
    since: float
    until: float
    subject: T


class Intervals(Generic[T]):
    """Intervals, indexed so that one which contains a given stretch is quick to find."""

    def __init__(self, intervals: Iterable[Interval[T]]) -> None:
        self._starts: defaultdict[int, list[float]] = defaultdict(list)
        self._last_to_end: defaultdict[int, list[Interval[T]]] = defaultdict(list)
        """For each start, the interval that ends last of all that have begun by then."""
        for interval in sorted(intervals, key=attrgetter("since")):
            self._starts[interval.key].append(interval.since)
            last = self._last_to_end[interval.key]
            last.append(last[-1] if last and last[-1].until >= interval.until else interval)

    def around(self, key: int, since: float, until: float) -> T | None:
        """Returns the subject of an interval that began before `since` and outlasted `until`."""
        if count := bisect_left(self._starts[key], since):
            interval = self._last_to_end[key][count - 1]
            return interval.subject if interval.until > until else None
        return None


@per_history
def _times(history: History) -> list[float]:
    return list(accumulate((event.time for event in history.events), max))


def dealt_with(history: History, keeper: int, reached_at: int | None) -> float:
    """Returns the position by which the keeper has surely dealt with what reached it there."""
    if reached_at is None or not history.certain:
        return inf
    times = _times(history)
    since_s, until_s = times[reached_at], -inf
    due_s = since_s + REACTION_S
    # Time that the keeper lost puts the end off, which may then meet a further holdup.
    while due_s > until_s + ROUNDING_S / 2:
        until_s = due_s
        due_s = since_s + REACTION_S + lost_s(history, keeper, since_s, until_s)
    return bisect_left(times, until_s) - 0.5  # Between two events.
