"""Compares and checks vector stamps. A matrix clock has them too, as each node's own row."""

from collections.abc import Mapping, Sequence

from partita.kit import CheckResult, Finding, History, NotJudged, Property, safety
from partita.kit.text import braced
from partita.problems.logical_time.checks import StampsOf, clock_condition
from partita.problems.logical_time.timeline import timeline_of

Vector = Mapping[int, int]
_MOST_COLUMNS = 6


def without_zeros(vector: Vector) -> Vector:
    return {node: count for node in vector if (count := vector[node])}


def higher_entry(a: Vector, b: Vector) -> int | None:
    """Returns a node for which `a` has the higher count, or None if a ≤ b."""
    for node, count in a.items():
        if count > b.get(node, 0):
            return node
    return None


def format_vector(vector: Vector) -> str:
    """Returns a vector as `{1: 3, 2: 1}`."""
    return braced(f"{node}: {count}" for node, count in sorted(vector.items()))


def format_counts(vector: Vector, nodes: Sequence[int]) -> str:
    """Returns a vector as `3,1,0` in the order of the ids, if they are few."""
    if len(nodes) > _MOST_COLUMNS or vector.keys() - nodes:
        return format_vector(vector)
    return ",".join(str(vector.get(node, 0)) for node in sorted(nodes))


def _why_not_below(a: Vector, b: Vector) -> str | None:
    if a == b:
        return f"both have the vector {format_vector(a)}"
    if (node := higher_entry(a, b)) is not None:
        both = f"{format_vector(a)} and {format_vector(b)}"
        return f"their vectors are {both}: the entry for node {node} falls"
    return None


def strong_clock_condition(vectors_of: StampsOf[Vector]) -> tuple[Property, Property]:
    """Returns the two halves of "a → b exactly when V(a) < V(b)", for vectors without zeros."""

    @safety("concurrency")
    def concurrency(history: History) -> CheckResult:
        """If neither a → b nor b → a, then each of their vectors is higher in some entry."""
        timeline, vectors = timeline_of(history), vectors_of(history)
        happened, events = timeline.happened, timeline.reported
        # If vectors rise along each node's events, its first unknown event has the lowest.
        for b in happened.order:
            for a in happened.first_unknown(b):
                node = events[a].node
                if vectors[a].get(node, 0) > vectors[b].get(node, 0) or happened.before(b, a):
                    continue
                if higher_entry(vectors[a], vectors[b]) is None:
                    return Finding(
                        f"{events[a]} and {events[b]} are concurrent, as no chain of "
                        f"Notes leads from one to the other, but their vectors are in order: "
                        f"{format_vector(vectors[a])} ≤ {format_vector(vectors[b])}",
                        (a, b),
                    )
        if all(happened.before(b, a) for b in happened.order for a in happened.first_unknown(b)):
            return NotJudged("no two events were concurrent")
        return None

    return clock_condition("If a → b, then V(a) < V(b).", vectors_of, _why_not_below), concurrency
