from collections.abc import Iterator, Sequence
from typing import Any

from partita.kit import Algorithm, History, Stream, parse, per_history
from partita.kit.figures import Caption
from partita.kit.trace import Report
from partita.problems import files
from partita.problems.logical_time import checks, figures, problem, vectors
from partita.problems.logical_time.vectors import Vector, excess, spelt
from partita.v1.logical_time import vector_clock_pb2
from partita.v1.logical_time.logical_time_pb2 import Comparison
from partita.v1.logical_time.vector_clock_pb2 import CompareRequest, Event, Note

# Past a digit, past 32 bits, and past what a float tells apart.
_COUNTS = (0, 0, 0, 1, 2, 9, 10, 300, 0, 2**32, 2**53, 2**53 + 1)


class Workload(problem.Workload):
    comparisons: problem.Calls = 1
    """Calls of Compare per node."""

    def asides(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterator[problem.Aside]:
        """Two vectors that differ in a few entries at most, each with some of its zeros."""
        for _ in range(self.comparisons):
            a = {each: choices.pick(_COUNTS) for each in nodes}
            b = a | {choices.pick(nodes): choices.pick(_COUNTS) for _ in range(choices.below(5))}
            a, b = ({k: n for k, n in v.items() if n or choices.chance(0.4)} for v in (a, b))
            yield "Compare", CompareRequest(a=a, b=b)

    @classmethod
    def varied_asides(cls, choices: Stream) -> dict[str, Any]:
        return {"comparisons": choices.pick([0, 1, 2])}


@per_history
def _vectors(history: History) -> dict[int, Vector]:
    reports = history.all(Report)
    return {at: vectors.without_zeros(parse(Event, each.data).vector) for at, each in reports}


def _partial_order(data: bytes) -> tuple[int, str]:
    request = parse(CompareRequest, data)
    a, b = dict(request.a), dict(request.b)
    order = {
        (True, True): Comparison.EQUAL,
        (True, False): Comparison.BEFORE,
        (False, True): Comparison.AFTER,
        (False, False): Comparison.CONCURRENT,
    }[excess(a, b) is None, excess(b, a) is None]
    return order, f"{spelt(a)} and {spelt(b)}" + " (a missing entry equals zero)" * (
        a.keys() != b.keys()
    )


def _figures(history: History) -> Iterator[Caption]:
    stamps, nodes = _vectors(history), history.scenario.nodes
    return figures.captions(history, lambda at: vectors.brief(stamps[at], nodes))


def _integers(data: bytes) -> int:
    return len(parse(Note, data).vector)


_SERVICES = vector_clock_pb2.DESCRIPTOR.services_by_name

ALGORITHM = Algorithm(
    name="vector-clock",
    title="Vector clocks",
    problem=problem.logical_time(_SERVICES["VectorEvents"], Event, Workload),
    service=_SERVICES["VectorClock"],
    model=problem.MODEL,
    cost="1 per Post, with N integers",
    properties=(
        checks.INTEGRITY,
        *vectors.exactly_causal(_vectors),
        checks.comparisons(
            "comparison",
            "Compare orders vectors entry by entry. A missing entry equals zero.",
            _partial_order,
        ),
        checks.LIVENESS,
        checks.COST,
    ),
    settle_s=problem.settle_s,
    grace_s=problem.GRACE_S,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search_runs=problem.SEARCH_RUNS,
    formula=checks.FORMULA,
    figures=_figures,
    measures=lambda history: figures.note_size(history, _integers),
)
