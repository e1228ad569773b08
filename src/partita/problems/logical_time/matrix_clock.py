from collections.abc import Iterator
from dataclasses import dataclass

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    parse,
    per_history,
)
from partita.kit.figures import Caption, Figure, Reading
from partita.kit.trace import Report
from partita.problems import files
from partita.problems.logical_time import checks, figures, problem, vectors
from partita.problems.logical_time.timeline import timeline
from partita.problems.logical_time.vectors import Vector, spelt, without_zeros
from partita.v1.logical_time import matrix_clock_pb2
from partita.v1.logical_time.matrix_clock_pb2 import Event, Note

_MOST_ROWS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class _Stamp:
    """With no zero entries."""

    rows: dict[int, Vector]
    own_row: Vector
    seen_by_all: Vector


@per_history
def _stamps(history: History) -> dict[int, _Stamp]:
    stamps = {}
    for at, report in history.all(Report):
        event = parse(Event, report.data)
        matrix = event.matrix
        rows = {node: without_zeros(matrix[node].counts) for node in matrix}
        stamps[at] = _Stamp(rows, rows.get(report.node, {}), without_zeros(event.seen_by_all))
    return stamps


def _own_rows(history: History) -> dict[int, Vector]:
    return {at: stamp.own_row for at, stamp in _stamps(history).items()}


def _wrong_row(history: History) -> CheckResult:
    line, stamps = timeline(history), _stamps(history)
    for at in line.happened.order:
        known, rows = line.happened.latest_known(at), stamps[at].rows
        for node in sorted(known.keys() | rows.keys()):
            row, source = rows.get(node, {}), known.get(node)
            if row == (stamps[source].own_row if source is not None else {}):
                continue
            if source is None and not history.has_all_calls:
                continue  # The row may be of an event from before the load.
            found = f"at {line.events[at]}, row {node} is {spelt(row)}, but"
            if source is None:
                return Finding(f"{found} no event of node {node} happened before it", (at,))
            return Finding(
                f"{found} the latest event of node {node} that happened before it is "
                f"{line.events[source]}, with the vector {spelt(stamps[source].own_row)}",
                (source, at),
            )
    return None if line.events else NotJudged("no event was reported")


def _wrongly_seen(history: History) -> CheckResult:
    nodes, stamps = history.scenario.nodes, _stamps(history)
    for at, event in timeline(history).events.items():
        stamp = stamps[at]
        rows = [stamp.rows.get(node, {}) for node in nodes]
        for column in sorted(stamp.own_row.keys() | stamp.seen_by_all.keys()):
            counts = [row.get(column, 0) for row in rows]
            if (given := stamp.seen_by_all.get(column, 0)) != (least := min(counts)):
                return Finding(
                    f"at {event}, seen_by_all has {given} for node {column}, but the lowest count "
                    f"in that column is {least}, in row {nodes[counts.index(least)]}",
                    (at,),
                )
    return None if timeline(history).events else NotJudged("no event was reported")


def _integers(data: bytes) -> int:
    matrix = parse(Note, data).matrix
    return sum(len(matrix[node].counts) for node in matrix)


def _too_large(history: History) -> CheckResult:
    nodes = len(history.scenario.nodes)
    for at, send in history.peer_sends:
        if (size := _integers(send.data)) > nodes**2:
            return Finding(
                f"node {send.node} sent a Note with {size:,} counts, but a matrix for {nodes} "
                f"nodes has {nodes**2:,}. Rows and counts go by the ids in the cluster",
                (at,),
            )
    return None if history.peer_sends else NotJudged("no Note was sent")


def _captions(history: History) -> Iterator[Caption]:
    """The whole matrix if it is small, and else the own row."""
    stamps, nodes = _stamps(history), sorted(history.scenario.nodes)

    def text(at: int) -> str:
        if len(nodes) > _MOST_ROWS_SHOWN:
            return vectors.brief(stamps[at].own_row, nodes)
        return " | ".join(vectors.brief(stamps[at].rows.get(node, {}), nodes) for node in nodes)

    return figures.captions(history, text)


def _figures(history: History) -> Iterator[Figure]:
    yield from _captions(history)
    stamps = _stamps(history)
    for at, report in history.all(Report):
        seen = sum(stamps[at].seen_by_all.values())
        yield Reading("Seen by all (sum of counts)", f"node {report.node}", report.time, seen)


_SERVICES = matrix_clock_pb2.DESCRIPTOR.services_by_name

ALGORITHM = Algorithm(
    name="matrix-clock",
    title="Matrix clocks",
    problem=problem.logical_time(_SERVICES["MatrixEvents"], Event, problem.Workload),
    service=_SERVICES["MatrixClock"],
    model=problem.MODEL,
    cost="1 per Post, with N² integers",
    properties=(
        checks.INTEGRITY,
        *vectors.exactly_causal(_own_rows),
        Property(
            "rows",
            "Row k is the vector of the latest event at node k that happened before this one.",
            _wrong_row,
        ),
        Property(
            "seen-by-all",
            "`seen_by_all` has the lowest count of each column, over the rows of all N nodes.",
            _wrongly_seen,
        ),
        checks.LIVENESS,
        checks.COST,
        Property("message-size", "A Note carries at most N² counts.", _too_large),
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
