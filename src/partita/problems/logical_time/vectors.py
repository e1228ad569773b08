"""Vector stamps, which a matrix clock has too, as each node's own row."""

from collections.abc import Mapping, Sequence

from partita.kit import CheckResult, Finding, History, NotJudged, Property
from partita.problems.logical_time.checks import Stamps, clock_condition
from partita.problems.logical_time.timeline import timeline

Vector = Mapping[int, int]
_MOST_COLUMNS = 6
_MOST_ENTRIES = 12


def without_zeros(vector: Vector) -> Vector:
    return {node: count for node in vector if (count := vector[node])}


def excess(a: Vector, b: Vector) -> int | None:
    """A node for which a has the higher count. None means that a ≤ b."""
    for node, count in a.items():
        if count > b.get(node, 0):
            return node
    return None


def spelt(vector: Vector) -> str:
    """`{1: 3, 2: 1}`"""
    entries = [f"{node}: {count}" for node, count in sorted(vector.items())]
    return "{" + ", ".join(entries[:_MOST_ENTRIES] + ["…"] * (len(entries) > _MOST_ENTRIES)) + "}"


def brief(vector: Vector, nodes: Sequence[int]) -> str:
    """`3,1,0` in the order of the ids, where they are few."""
    if len(nodes) > _MOST_COLUMNS or vector.keys() - nodes:
        return spelt(vector)
    return ",".join(str(vector.get(node, 0)) for node in sorted(nodes))


def _not_below(a: Vector, b: Vector) -> str | None:
    if a == b:
        return f"both have the vector {spelt(a)}"
    if (node := excess(a, b)) is not None:
        return f"their vectors are {spelt(a)} and {spelt(b)}: the entry for node {node} falls"
    return None


def exactly_causal(vectors: Stamps[Vector]) -> tuple[Property, Property]:
    """The two halves of: a → b exactly when V(a) < V(b). The vectors have no zero entries."""

    def false_order(history: History) -> CheckResult:
        # If vectors rise along each node's events, its first unknown event has the lowest.
        line, vector = timeline(history), vectors(history)
        for b in line.happened.order:
            for a in line.happened.first_unknown(b):
                node = line.events[a].node
                if vector[a].get(node, 0) > vector[b].get(node, 0) or line.happened.before(b, a):
                    continue
                if excess(vector[a], vector[b]) is None:
                    return Finding(
                        f"{line.events[a]} and {line.events[b]} are concurrent, as no chain of "
                        f"Notes leads from one to the other, but their vectors are in order: "
                        f"{spelt(vector[a])} ≤ {spelt(vector[b])}",
                        (a, b),
                    )
        happened = line.happened
        if all(happened.before(b, a) for b in happened.order for a in happened.first_unknown(b)):
            return NotJudged("no two events were concurrent")
        return None

    return (
        clock_condition("If a → b, then V(a) < V(b).", vectors, _not_below),
        Property(
            "concurrency",
            "If neither a → b nor b → a, then each of their vectors is higher in some entry.",
            false_order,
        ),
    )
