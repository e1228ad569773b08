"""Matrix clocks: each node also keeps the latest vector that it knows of every other node."""

from collections.abc import Iterator
from dataclasses import dataclass

from partita.kit import CheckResult, Display, Finding, History, kept_if, parse, per_history, safety
from partita.kit.figures import Figure, Reading
from partita.kit.trace import Report
from partita.problems.logical_time import checks, vectors
from partita.problems.logical_time.problem import clock_algorithm, mean_note_size, stamp_captions
from partita.problems.logical_time.timeline import timeline_of
from partita.problems.logical_time.vectors import Vector, format_vector, without_zeros
from partita.problems.logical_time.workload import EventWorkload
from partita.v1.logical_time.matrix_clock_pb2 import DESCRIPTOR, Event, Note

_MOST_ROWS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class _Stamp:
    """An event's matrix and `seen_by_all`, without their zero entries."""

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


@safety("rows")
def rows_match(history: History) -> CheckResult:
    """Row k is the vector of the latest event at node k that happened before this one."""
    timeline, stamps = timeline_of(history), _stamps(history)
    for at in timeline.happened.order:
        known, rows = timeline.happened.latest_known(at), stamps[at].rows
        for node in sorted(known.keys() | rows.keys()):
            row, source_at = rows.get(node, {}), known.get(node)
            right = {} if source_at is None else stamps[source_at].own_row
            if row == right:
                continue
            if source_at is None and not history.has_all_calls:
                continue  # The row may be of an event from before the load.
            found = f"at {timeline.reported[at]}, row {node} is {format_vector(row)}, but"
            if source_at is None:
                return Finding(f"{found} no event of node {node} happened before it", (at,))
            return Finding(
                f"{found} the latest event of node {node} that happened before it is "
                f"{timeline.reported[source_at]}, with the vector {format_vector(right)}",
                (source_at, at),
            )
    return kept_if(timeline.reported, "no event was reported")


@safety("seen-by-all")
def seen_by_all(history: History) -> CheckResult:
    """`seen_by_all` has the lowest count of each column, over the rows of all N nodes."""
    events, stamps = timeline_of(history).reported, _stamps(history)
    for at, event in events.items():
        stamp = stamps[at]
        rows = [stamp.rows.get(node, {}) for node in history.nodes]
        for column in sorted(stamp.own_row.keys() | stamp.seen_by_all.keys()):
            counts = [row.get(column, 0) for row in rows]
            if (given := stamp.seen_by_all.get(column, 0)) != (least := min(counts)):
                return Finding(
                    f"at {event}, seen_by_all has {given} for node {column}, but the lowest count "
                    f"in that column is {least}, in row {history.nodes[counts.index(least)]}",
                    (at,),
                )
    return kept_if(events, "no event was reported")


def _count_integers(data: bytes) -> int:
    matrix = parse(Note, data).matrix
    return sum(len(matrix[node].counts) for node in matrix)


@safety("message-size")
def message_size(history: History) -> CheckResult:
    """A Note carries at most N² counts."""
    nodes = len(history.nodes)
    for at, send in history.peer_sends:
        if (size := _count_integers(send.data)) > nodes**2:
            return Finding(
                f"node {send.node} sent a Note with {size:,} counts, but a matrix for {nodes} "
                f"nodes has {nodes**2:,}. Rows and counts go by the ids in the cluster",
                (at,),
            )
    return kept_if(history.peer_sends, "no Note was sent")


def _format_stamp(stamp: _Stamp, nodes: list[int]) -> str:
    """Returns the whole matrix if it is small, and otherwise the node's own row."""
    if len(nodes) > _MOST_ROWS_SHOWN:
        return vectors.format_counts(stamp.own_row, nodes)
    return " | ".join(vectors.format_counts(stamp.rows.get(node, {}), nodes) for node in nodes)


def _figures(history: History) -> Iterator[Figure]:
    stamps, nodes = _stamps(history), sorted(history.nodes)
    yield from stamp_captions(history, lambda at: _format_stamp(stamps[at], nodes))
    for at, report in history.all(Report):
        seen = sum(stamps[at].seen_by_all.values())
        yield Reading("Seen by all (sum of counts)", f"node {report.node}", report.time, seen)


_SERVICES = DESCRIPTOR.services_by_name

ALGORITHM = clock_algorithm(
    __file__,
    _SERVICES["MatrixEvents"],
    Event,
    EventWorkload,
    title="Matrix clocks",
    service=_SERVICES["MatrixClock"],
    cost="1 per Post, with N² integers",
    properties=(
        checks.integrity,
        *vectors.strong_clock_condition(_own_rows),
        rows_match,
        seen_by_all,
        checks.all_reported,
        checks.COST,
        message_size,
    ),
    display=Display(_figures, lambda history: mean_note_size(history, _count_integers)),
)
