"""Lamport's logical clock: one counter at each node, which a cause's stamp pushes forward."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

from partita.kit import (
    Call,
    CheckResult,
    Display,
    Finding,
    History,
    NotJudged,
    Parameters,
    Returned,
    Stream,
    Varies,
    Word,
    in_order,
    kept_if,
    parse,
    per_history,
    safety,
)
from partita.kit.figures import Figure, Reading
from partita.kit.trace import Report
from partita.problems.logical_time import checks
from partita.problems.logical_time.problem import (
    SEARCH,
    clock_algorithm,
    mean_note_size,
    stamp_captions,
)
from partita.problems.logical_time.timeline import timeline_of
from partita.problems.logical_time.workload import CallCount, EventWorkload, ExtraCall
from partita.v1.logical_time.lamport_clock_pb2 import (
    DESCRIPTOR,
    AdvanceRequest,
    CompareRequest,
    Event,
    Stamp,
)
from partita.v1.logical_time.logical_time_pb2 import Comparison

_EDGE_TIMESTAMPS = (1, 9, 99, 2**31 - 1, 2**32 - 1, 10**15)
"""Timestamps just below another digit or 32 bits. The last is ahead of any clock that counts from a
boot, so a stamp that is read from one cannot stand in for the rule."""
_COMPARED_TIMESTAMPS = (*_EDGE_TIMESTAMPS, 2**53)
"""A float cannot tell 2**53 from the next number."""


class Params(Parameters):
    source: Annotated[Literal["counter", "machine"], Word] = "counter"
    """With `machine`, the rule corrects the node's own clock."""


class LamportWorkload(EventWorkload):
    comparisons: Annotated[CallCount, Varies(0, 1, 2)] = 1
    """Calls of Compare per node."""
    advances: Annotated[CallCount, Varies(0, 0, 1, 2)] = 0
    """Calls of Advance by the client of the first node."""

    def extra_calls(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterator[ExtraCall]:
        for _ in range(self.comparisons):
            first = choices.pick(_COMPARED_TIMESTAMPS)
            second = choices.pick(_COMPARED_TIMESTAMPS) if choices.chance(0.25) else first
            a = Stamp(timestamp=first + choices.below(2), node=choices.pick(nodes))
            b = Stamp(timestamp=second + choices.below(2), node=choices.pick(nodes))
            yield "Compare", CompareRequest(a=a, b=b)
        if node == nodes[0]:
            for _ in range(self.advances):
                yield "Advance", AdvanceRequest(timestamp=choices.pick(_EDGE_TIMESTAMPS))


@per_history
def _stamps(history: History) -> dict[int, int]:
    return {at: parse(Event, report.data).timestamp for at, report in history.all(Report)}


def _why_not_below(a: int, b: int) -> str | None:
    if a < b:
        return None
    return f"both have the stamp {a}" if a == b else f"their stamps fall from {a} to {b}"


def _compare(request: CompareRequest) -> tuple[int, str]:
    a = request.a.timestamp, request.a.node
    b = request.b.timestamp, request.b.node
    stamps = f"(timestamp, node) = {a} and {b}"
    if a == b:
        return Comparison.EQUAL, stamps
    return Comparison.BEFORE if a < b else Comparison.AFTER, stamps


@safety("total-order")
def total_order(history: History) -> CheckResult:
    """Compare orders stamps by timestamp, then by node id."""
    return checks.check_comparisons(history, _compare)


class _Advance(NamedTuple):
    timestamp: int
    called_at: int


@safety("advance")
def advance(history: History) -> CheckResult:
    """Each Step and Post after an Advance is stamped above its timestamp."""
    if not history.calls("Advance"):
        return NotJudged("no client called Advance")
    events = {event.due_at: event for event in timeline_of(history).reported.values()}
    highest: dict[int, _Advance] = {}
    tested = False
    records: list[Returned[Any, Any] | Call[Any, Any]] = in_order(
        history.returns("Advance"), history.calls("Step", "Post")
    )
    for record in records:
        if isinstance(record, Returned):
            latest = _Advance(record.call.request.timestamp, record.call.at)
            highest[record.node] = max(latest, highest.get(record.node, latest))
        elif (event := events.get(record.at)) and (floor := highest.get(event.node)):
            tested = True
            if (stamp := _stamps(history)[event.reported_at]) <= floor.timestamp:
                return Finding(
                    f"{event} has the stamp {stamp}, but it follows an Advance to "
                    f"{floor.timestamp}",
                    (floor.called_at, event.reported_at),
                )
    return kept_if(tested, "no Step or Post followed an Advance")


def _figures(history: History) -> Iterator[Figure]:
    stamps = _stamps(history)
    yield from stamp_captions(history, lambda at: str(stamps[at]))
    for at, report in history.all(Report):
        yield Reading("Lamport time", f"node {report.node}", report.time, stamps[at])


_SERVICES = DESCRIPTOR.services_by_name

ALGORITHM = clock_algorithm(
    __file__,
    _SERVICES["LamportEvents"],
    Event,
    LamportWorkload,
    title="Lamport's logical clock",
    service=_SERVICES["LamportClock"],
    cost="1 per Post, with 1 integer",
    properties=(
        checks.integrity,
        checks.clock_condition("If a → b, then L(a) < L(b).", _stamps, _why_not_below),
        total_order,
        advance,
        checks.all_reported,
        checks.COST,
    ),
    params=Params,
    display=Display(_figures, lambda history: mean_note_size(history, lambda data: 1)),
    search=replace(SEARCH, params=({}, {}, {"source": "machine"})),
)
