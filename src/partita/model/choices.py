"""Makes and records every random choice in a run.

Choices come from named streams, one per link, client and so on, so that a change in one part of
a run leaves the other parts' choices alone. Each choice is a small whole number, 0 the plainest,
and the tape of them replays the run.
"""

import re
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import shake_128
from struct import Struct
from typing import TypeVar

from partita.model.units import Span

T = TypeVar("T")
Tape = Mapping[str, Sequence[int]]
"""The choices of a run, by stream. A key has its stream's nodes in braces: `delay {1}>{2}`."""

_BLOCK = Struct("<32I")
_NO_WORDS = array("I")
_MILLION = 1_000_000
_NODE_IN_KEY = re.compile(r"\{(\d+)\}")


@dataclass(frozen=True, slots=True)
class Pace:
    """How message delays lean within their range. Without one, they are uniform."""

    usual_us: int
    """Most messages are within this much of the shortest delay."""
    held: float = 0.0
    """The share of messages that may take the whole range."""
    slow_links: float = 0.0
    """The share of links on which every message may."""


@dataclass(frozen=True, slots=True)
class Steps:
    """A schedule in which messages and clients take turns, in place of delays and pauses."""

    every_s: float
    horizon: int = 0
    """Turns go by lottery if this is 0, and else by priority."""
    changes: int = 0
    """How often the first in priority becomes the last, within the first `horizon` turns."""


@dataclass(frozen=True, slots=True)
class Preemption:
    """How the simulator holds a program's threads up, so that they overtake each other."""

    every: int
    """At about every so many locks, waits, calls and file operations."""
    longest_s: float
    by_line: bool = False
    """Every line of a function counts as well."""
    only_at: str = ""
    """A place like `server.py:12`. If set, each node holds one thread at a time there, while the
    rest run at full speed. Those of all nodes go on together, at each multiple of `longest_s`."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """Where a run's choices come from: its tape if it has one, or else its seed."""

    seed: int = 0
    pace: Pace | None = None
    tape: Tape | None = None
    steps: Steps | None = None
    late_timers: bool = False
    """The simulator may skip most of a wait of minutes, as if every node had been paused."""
    lockstep: bool = False
    """Real nodes take turns on a virtual clock."""
    hasty: bool = False
    """The run may end before the cluster has had all its time, if nothing is wrong by then."""
    idle_laps: int = 500
    """How often idle messages go round, with nothing else happening, before they are slowed."""
    preemption: Preemption | None = None
    stop_s: float | None = None
    """If set, the run ends at this time without settling. Only the shrinker sets it."""


class Stream:
    """A sequence of uniform random choices, the same for the same key on every machine."""

    __slots__ = ("_blocks", "_key", "_words", "values")

    def __init__(self, key: str) -> None:
        self._key = key
        self._blocks = 0
        self._words = _NO_WORDS
        self.values: list[int] = []

    def below(self, bound: int) -> int:
        """Returns a whole number from 0 up to, but not including, `bound`."""
        value = (self._words or self._refill()).pop() * bound >> 32
        self.values.append(value)
        return value

    def between(self, low: int, high: int) -> int:
        """Returns a whole number from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def seconds(self, span: Span) -> float:
        """Returns a time between the two ends of the span, in whole microseconds."""
        low, high = span
        return low + self.below(round((high - low) * _MILLION) + 1) / _MILLION

    def chance(self, probability: float) -> bool:
        """Returns True with this probability."""
        return self.below(_MILLION) >= _MILLION * (1 - probability)

    def pick(self, options: Sequence[T]) -> T:
        """Returns one of the options. The shrinker moves towards the first."""
        return options[self.below(len(options))]

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        """Returns so many different items, in a random order."""
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """Returns the items in a random order."""
        return self.sample(items, len(items))

    def _fraction(self) -> float:
        return (self._words or self._refill()).pop() / 2**32

    def _refill(self) -> "array[int]":
        self._blocks += 1
        block = shake_128(f"{self._key}/{self._blocks}".encode()).digest(_BLOCK.size)
        self._words = array("I", _BLOCK.unpack(block))  # Every link has these, so they are packed.
        return self._words


class _Paced(Stream):
    """A stream of message delays that leans toward short ones, as a `Pace` says."""

    __slots__ = ("_held", "_usual_us")

    def __init__(self, key: str, pace: Pace) -> None:
        super().__init__(key)
        self._usual_us = pace.usual_us
        self._held = 1.0 if self._fraction() < pace.slow_links else pace.held

    def below(self, bound: int) -> int:
        if self._fraction() >= self._held:
            bound = min(bound, self._usual_us)
        return super().below(bound)


class _Taped(Stream):
    """A stream that repeats recorded choices, and then always chooses 0."""

    __slots__ = ("_tape",)

    def __init__(self, tape: Sequence[int]) -> None:
        self._tape = iter(tape)
        self.values = []

    def below(self, bound: int) -> int:
        value = max(0, min(next(self._tape, 0), bound - 1))
        self.values.append(value)
        return value


class Choices:
    """The streams of one run, and the record of what they chose."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._streams: dict[str, Stream] = {}
        # The keys of a tape from release 0.1 have no braces, so both kinds are looked up without.
        self._recorded = {_label(key): values for key, values in (schedule.tape or {}).items()}

    def stream(self, name: str, *nodes: int, paced: bool = False) -> Stream:
        """Returns the stream with this name, in which each `{}` stands for one of `nodes`.

        When the shrinker removes or renames a node, the streams that name it go with it.
        """
        key, label = _key_and_label(name, nodes)
        if key not in self._streams:
            self._streams[key] = self._new_stream(label, paced)
        return self._streams[key]

    def _new_stream(self, label: str, paced: bool) -> Stream:
        schedule = self._schedule
        if schedule.tape is not None:
            return _Taped(self._recorded.get(label, ()))
        if paced and schedule.pace:
            return _Paced(f"{schedule.seed}/{label}", schedule.pace)
        return Stream(f"{schedule.seed}/{label}")

    def tape(self) -> dict[str, list[int]]:
        return {name: s.values for name, s in sorted(self._streams.items()) if any(s.values)}

    def drain(self) -> dict[str, list[int]]:
        """Returns the choices recorded so far and forgets them, so that a hub does not grow."""
        taken = {name: stream.values for name, stream in self._streams.items() if stream.values}
        for name in taken:
            self._streams[name].values = []
        return taken


def renamed_tape(tape: Tape, ids: Mapping[int, int]) -> Tape:
    """Returns the tape for nodes with new ids, without the streams of nodes that `ids` lacks."""
    return {
        _NODE_IN_KEY.sub(lambda node: f"{{{ids[int(node[1])]}}}", key): values
        for key, values in tape.items()
        if all(int(node) in ids for node in _NODE_IN_KEY.findall(key))
    }


@lru_cache(maxsize=4096)
def _key_and_label(name: str, nodes: tuple[int, ...]) -> tuple[str, str]:
    """Returns a stream's key in a tape, and the same without braces, which seeds it."""
    key = name.format(*(f"{{{node}}}" for node in nodes)) if nodes else name
    return key, _label(key)


def _label(key: str) -> str:
    return _NODE_IN_KEY.sub(r"\1", key)
