from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    Settings,
    Stream,
    Word,
    parse,
    per_history,
)
from partita.kit.figures import Figure, Reading
from partita.kit.trace import Invoke, Report, Return
from partita.problems import files
from partita.problems.logical_time import checks, figures, problem
from partita.problems.logical_time.timeline import timeline
from partita.v1.logical_time import lamport_clock_pb2
from partita.v1.logical_time.lamport_clock_pb2 import AdvanceRequest, CompareRequest, Event, Stamp
from partita.v1.logical_time.logical_time_pb2 import Comparison

# Past a digit and past 32 bits. The last is ahead of any clock that counts from a boot, so a stamp
# that is read from one cannot stand in for the rule.
_LANDMARKS = (1, 9, 99, 2**31 - 1, 2**32 - 1, 10**15)
# A float cannot tell 2**53 from the next number.
_COMPARED = (*_LANDMARKS, 2**53)


class Params(Settings):
    source: Annotated[Literal["counter", "machine"], Word] = "counter"
    """With `machine`, the rule corrects the node's own clock."""


class Workload(problem.Workload):
    comparisons: problem.Calls = 1
    """Calls of Compare per node."""
    advances: problem.Calls = 0
    """Calls of Advance by the client of the first node."""

    def asides(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterator[problem.Aside]:
        for _ in range(self.comparisons):
            first = choices.pick(_COMPARED)
            second = choices.pick(_COMPARED) if choices.chance(0.25) else first
            a, b = (
                Stamp(timestamp=near + choices.below(2), node=choices.pick(nodes))
                for near in (first, second)
            )
            yield "Compare", CompareRequest(a=a, b=b)
        for _ in range(self.advances if node == nodes[0] else 0):
            yield "Advance", AdvanceRequest(timestamp=choices.pick(_LANDMARKS))

    @classmethod
    def varied_asides(cls, choices: Stream) -> dict[str, Any]:
        return {"comparisons": choices.pick([0, 1, 2]), "advances": choices.pick([0, 0, 1, 2])}


@per_history
def _stamps(history: History) -> dict[int, int]:
    return {at: parse(Event, report.data).timestamp for at, report in history.all(Report)}


def _not_below(a: int, b: int) -> str | None:
    if a < b:
        return None
    return f"both have the stamp {a}" if a == b else f"their stamps fall from {a} to {b}"


def _total_order(data: bytes) -> tuple[int, str]:
    request = parse(CompareRequest, data)
    a, b = ((stamp.timestamp, stamp.node) for stamp in (request.a, request.b))
    order = Comparison.BEFORE if a < b else Comparison.AFTER if a > b else Comparison.EQUAL
    return order, f"(timestamp, node) = {a} and {b}"


def _not_advanced(history: History) -> CheckResult:
    asked = {e.call: (at, e) for at, e in history.all(Invoke) if e.rpc == "Advance"}
    if not asked:
        return NotJudged("no client called Advance")
    tested = False
    events = {event.due_at: event for event in timeline(history).events.values()}
    stamps, floors = _stamps(history), dict[int, tuple[int, int]]()
    for position, each in history.merged(Invoke, Return):
        if isinstance(each, Return) and each.call in asked:
            asked_at, invoke = asked[each.call]
            floor = parse(AdvanceRequest, invoke.data).timestamp, asked_at
            floors[each.node] = max(floor, floors.get(each.node, floor))
        elif (event := events.get(position)) and event.node in floors:
            (least, asked_at), stamp = floors[event.node], stamps[event.reported_at]
            tested = True
            if stamp <= least:
                return Finding(
                    f"{event} has the stamp {stamp}, but it follows an Advance to {least}",
                    (asked_at, event.reported_at),
                )
    return None if tested else NotJudged("no Step or Post followed an Advance")


def _figures(history: History) -> Iterator[Figure]:
    stamps = _stamps(history)
    yield from figures.captions(history, lambda at: str(stamps[at]))
    for at, report in history.all(Report):
        yield Reading("Lamport time", f"node {report.node}", report.time, stamps[at])


_SERVICES = lamport_clock_pb2.DESCRIPTOR.services_by_name

ALGORITHM = Algorithm(
    name="lamport-clock",
    title="Lamport's logical clock",
    problem=problem.logical_time(_SERVICES["LamportEvents"], Event, Workload),
    service=_SERVICES["LamportClock"],
    model=problem.MODEL,
    cost="1 per Post, with 1 integer",
    properties=(
        checks.INTEGRITY,
        checks.clock_condition("If a → b, then L(a) < L(b).", _stamps, _not_below),
        checks.comparisons(
            "total-order", "Compare orders stamps by timestamp, then by node id.", _total_order
        ),
        Property(
            "advance",
            "Each Step and Post after an Advance is stamped above its timestamp.",
            _not_advanced,
        ),
        checks.LIVENESS,
        checks.COST,
    ),
    settle_s=problem.settle_s,
    grace_s=problem.GRACE_S,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {}, {"source": "machine"}),
    search_runs=problem.SEARCH_RUNS,
    formula=checks.FORMULA,
    figures=_figures,
    measures=lambda history: figures.note_size(history, lambda data: 1),
)
