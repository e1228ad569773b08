"""Stretches of a trace in which something was surely so."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import inf
from operator import itemgetter
from typing import Generic, TypeVar

from partita.kit import History, per_history
from partita.kit.holdups import ROUNDING_S, lost_s

T = TypeVar("T")
REACTION_S = 0.5
"""The handout gives a keeper this long to deal with what has reached it."""


class Spans(Generic[T]):
    """Each has a key, two positions and a subject."""

    def __init__(self, spans: Iterable[tuple[int, float, float, T]]) -> None:
        self._starts: defaultdict[int, list[float]] = defaultdict(list)
        self._longest: defaultdict[int, list[tuple[float, T]]] = defaultdict(list)
        for key, since, until, subject in sorted(spans, key=itemgetter(1)):
            self._starts[key].append(since)
            longest = self._longest[key]
            longest.append(max([*longest[-1:], (until, subject)], key=itemgetter(0)))

    def around(self, key: int, since: float, until: float) -> T | None:
        """One that began before `since` and lasted beyond `until`."""
        if count := bisect_left(self._starts[key], since):
            lasted, subject = self._longest[key][count - 1]
            return subject if lasted > until else None
        return None


@per_history
def _times(history: History) -> list[float]:
    return list(accumulate((event.time for event in history.events), max))


def dealt_with(history: History, keeper: int, reached_at: int | None) -> float:
    """The position by which the keeper has surely dealt with what reached it there."""
    if reached_at is None or not history.certain:
        return inf
    times = _times(history)
    since_s, until_s = times[reached_at], -inf
    due_s = since_s + REACTION_S
    # Time that the keeper lost puts the end off, which may then meet a further holdup.
    while due_s > until_s + ROUNDING_S / 2:
        until_s = due_s
        due_s = since_s + REACTION_S + lost_s(history, keeper, since_s, until_s)
    return bisect_left(times, until_s) - 0.5
