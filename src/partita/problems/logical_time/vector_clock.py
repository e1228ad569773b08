"""Vector clocks: a count for each node, so that stamps also show which events are concurrent."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from partita.kit import CheckResult, Display, History, Stream, Varies, parse, per_history, safety
from partita.kit.figures import Caption
from partita.kit.trace import Report
from partita.problems.logical_time import checks, vectors
from partita.problems.logical_time.problem import clock_algorithm, mean_note_size, stamp_captions
from partita.problems.logical_time.vectors import Vector, format_vector, higher_entry
from partita.problems.logical_time.workload import CallCount, EventWorkload, ExtraCall
from partita.v1.logical_time.logical_time_pb2 import Comparison
from partita.v1.logical_time.vector_clock_pb2 import DESCRIPTOR, CompareRequest, Event, Note

_EDGE_COUNTS = (0, 0, 0, 1, 2, 9, 10, 300, 0, 2**32, 2**53, 2**53 + 1)
"""Counts past a digit, past 32 bits, and past what a float tells apart."""


class VectorWorkload(EventWorkload):
    comparisons: Annotated[CallCount, Varies(0, 1, 2)] = 1
    """Calls of Compare per node."""

    def extra_calls(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterator[ExtraCall]:
        """Compares vectors that differ in a few entries at most, and leave out some zeros."""

        def with_some_zeros(vector: Vector) -> Vector:
            return {each: count for each, count in vector.items() if count or choices.chance(0.4)}

        for _ in range(self.comparisons):
            a = {each: choices.pick(_EDGE_COUNTS) for each in nodes}
            differing = range(choices.below(5))
            b = a | {choices.pick(nodes): choices.pick(_EDGE_COUNTS) for _ in differing}
            yield "Compare", CompareRequest(a=with_some_zeros(a), b=with_some_zeros(b))


@per_history
def _vectors(history: History) -> dict[int, Vector]:
    reports = history.all(Report)
    return {at: vectors.without_zeros(parse(Event, each.data).vector) for at, each in reports}


def _compare(request: CompareRequest) -> tuple[int, str]:
    a, b = dict(request.a), dict(request.b)
    stamps = f"{format_vector(a)} and {format_vector(b)}"
    if a.keys() != b.keys():
        stamps += " (a missing entry equals zero)"
    b_is_higher = higher_entry(b, a) is not None
    if higher_entry(a, b) is None:
        return Comparison.BEFORE if b_is_higher else Comparison.EQUAL, stamps
    return Comparison.CONCURRENT if b_is_higher else Comparison.AFTER, stamps


@safety("comparison")
def comparison(history: History) -> CheckResult:
    """Compare orders vectors entry by entry. A missing entry equals zero."""
    return checks.check_comparisons(history, _compare)


def _figures(history: History) -> Iterator[Caption]:
    stamps = _vectors(history)
    return stamp_captions(history, lambda at: vectors.format_counts(stamps[at], history.nodes))


def _measures(history: History) -> dict[str, float]:
    return mean_note_size(history, lambda data: len(parse(Note, data).vector))


_SERVICES = DESCRIPTOR.services_by_name

ALGORITHM = clock_algorithm(
    __file__,
    _SERVICES["VectorEvents"],
    Event,
    VectorWorkload,
    title="Vector clocks",
    service=_SERVICES["VectorClock"],
    cost="1 per Post, with N integers",
    properties=(
        checks.integrity,
        *vectors.strong_clock_condition(_vectors),
        comparison,
        checks.all_reported,
        checks.COST,
    ),
    display=Display(_figures, _measures),
)
