"""That the server keeps its workers busy, and wastes none of their work."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from math import inf

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    in_loads_too,
    only_kept_if,
)
from partita.kit.holdups import ROUNDING_S, lost_s
from partita.kit.programs import unless_busy
from partita.kit.quiet import Quiet
from partita.kit.trace import Inject
from partita.problems.volunteer_computing.checks import any_counted
from partita.problems.volunteer_computing.ledger import Unit, ledger_of

_EARLIEST, _LATEST, _PATIENCE, _QUICK = 0.8, 1.5, 0.5, 0.1
"""In deadlines."""
_MOST_HELD = 2


def _wasted_assignment(history: History) -> Finding | None:
    ledger, events = ledger_of(history), history.events
    deadline_s = history.scenario.params["deadline"]
    earliest_s = _EARLIEST * deadline_s
    # Behind a slow call, a program's Assignment may have left long after it was made.
    quiet = Quiet(history, _QUICK * deadline_s / 2) if history.of_program else None
    for unit in ledger.units:
        for (before, holder), (at, worker) in pairwise(unit.assignments):
            said = f"the server assigned {unit} to node {worker}"
            if history.certain and unit.counts and unit.counts[0][0] < at:
                return Finding(f"{said} after it had counted it", (unit.counts[0][0], at))
            since_s, until_s = events[before].time, events[at].time
            waited_s = until_s - since_s
            if waited_s >= earliest_s or ledger.crashed_at.get(holder, at) < at:
                continue
            if quiet and not quiet.between(since_s - deadline_s, until_s):
                continue
            if waited_s + lost_s(history, ledger.server, since_s, until_s) < earliest_s:
                text = f"{said} {waited_s:.3f}s after node {holder}"
                return Finding(f"{text}, but the deadline is {deadline_s:g}s", (before, at))
    return None


DEADLINES = only_kept_if(
    unless_busy(
        Property(
            "deadlines",
            "A unit is assigned again only once `deadline` has passed or its worker has crashed, "
            "and never after it has been counted.",
            _wasted_assignment,
        )
    ),
    lambda history: any(unit.assignments for unit in ledger_of(history).units),
    "no unit was assigned",
)


def _wasted_result(history: History) -> Finding | None:
    ledger, events = ledger_of(history), history.events
    last = ledger.crashed_at.get(ledger.server, len(events) - 1)
    patience_s = _PATIENCE * history.scenario.params["deadline"]
    for unit in ledger.units:
        for worker, at in islice(unit.arrived.items(), 1):
            counted_at = min(unit.counts[0][0], last) if unit.counts else last
            since_s, until_s = events[at].time, events[counted_at].time
            late_s = until_s - since_s - patience_s
            if late_s > 0 and late_s > lost_s(history, ledger.server, since_s, until_s):
                text = f"the first Result of {unit} came from node {worker}, and was not counted"
                return Finding(f"{text}. A late result is as good as any", (at,))
    return None


LATE_RESULTS = only_kept_if(
    in_loads_too(
        Property(
            "late-results",
            "A unit is counted within half a `deadline` of its first `Result`, however late that "
            "is.",
            _wasted_result,
            at_end=True,
        )
    ),
    any_counted,
    "no Result had to be counted",
)


def _hoard(history: History, quiet: Quiet) -> Finding | None:
    """Only a unit's first Assignment counts: a later one may well go to a busy worker."""
    for job in ledger_of(history).jobs:
        began_s, changes = history.events[job.at].time, []
        for unit in job.units:
            for at, worker in unit.assignments[:1]:
                answers = [(answer, worker, -1) for answer, by in unit.answers if by == worker]
                changes += [(at, worker, 1), *answers[:1]]
        held = Counter[int]()
        for at, worker, step in sorted(changes):
            held[worker] += step
            if held[worker] > _MOST_HELD and quiet.between(began_s, history.events[at].time):
                text = f"node {worker} was given a third unit before it had answered two others"
                return Finding(f"{text}. If it is slow, they all wait", (at,))
    return None


def _unclaimed(history: History) -> list[tuple[float, float, Unit]]:
    """When units were new or overdue, and had not been handed out: stretches that do not meet."""
    events, spans = history.events, []
    overdue_s = _LATEST * history.scenario.params["deadline"]
    for job in ledger_of(history).jobs:
        for unit in job.units:
            first_s, second_s, *_ = [*(events[at].time for at, _ in unit.assignments), inf, inf]
            answered_s = events[unit.answers[0][0]].time if unit.answers else inf
            spans.append((events[job.at].time, first_s, unit))
            spans.append((first_s + overdue_s, min(second_s, answered_s), unit))
    merged: list[tuple[float, float, Unit]] = []
    for since_s, until_s, unit in sorted(spans, key=lambda span: span[0]):
        if merged and since_s <= merged[-1][1] < until_s:
            merged[-1] = merged[-1][0], until_s, unit
        elif since_s < until_s and not (merged and since_s <= merged[-1][1]):
            merged.append((since_s, until_s, unit))
    return merged


def _rests(history: History) -> Iterator[tuple[int, int, int]]:
    """Each worker, with the positions between which it had no Assignment to answer."""
    ledger, changes = ledger_of(history), defaultdict[int, list[tuple[int, int]]](list)
    for unit in ledger.units:
        for pairs, step in ((unit.assignments, 1), (unit.answers, -1)):
            for at, worker in pairs:
                changes[worker].append((at, step))
    for worker in ledger.workers:
        held = since = 0
        for at, step in [*sorted(changes[worker]), (len(history.events) - 1, 1)]:
            if not held:
                yield worker, since, at
            held, since = held + step, at


def _idle_worker(history: History, quiet: Quiet) -> Finding | None:
    events, ledger = history.events, ledger_of(history)
    deadline_s = history.scenario.params["deadline"]
    patience_s, unclaimed = _PATIENCE * deadline_s, _unclaimed(history)
    ends_s = [until_s for _, until_s, _ in unclaimed]
    last = ledger.crashed_at.get(ledger.server, len(events) - 1)
    for worker, since, until in _rests(history):
        rested_s, woke_s = events[since].time, events[min(until, last)].time
        for index in range(bisect_right(ends_s, rested_s), len(unclaimed)):
            since_s, until_s, unit = unclaimed[index]
            if since_s > woke_s:
                break
            from_s, to_s = max(since_s, rested_s), min(until_s, woke_s)
            if (idle_s := to_s - from_s) <= patience_s + ROUNDING_S:
                continue
            doubt_s = lost_s(history, ledger.server, since_s - _LATEST * deadline_s, to_s)
            if idle_s > patience_s + doubt_s and quiet.between(rested_s, from_s + patience_s):
                overdue = unit.assignments and events[unit.assignments[0][0]].time < until_s
                state = "overdue" if overdue else "yet to be assigned"
                text = f"node {worker} had nothing to do for {idle_s:.3f}s while {unit} was {state}"
                return Finding(text, (since, until))
    return None


def _idling(history: History) -> CheckResult:
    events, network = history.events, history.scenario.network
    if network.duplicate or any(e.fault.kind == "duplicate" for _, e in history.all(Inject)):
        return NotJudged("messages could be repeated")
    if history.of_program and ledger_of(history).crashed_at:
        return NotJudged("a node crashed, and a program's calls to a dead node are not seen")
    quiet = Quiet(history, _QUICK * history.scenario.params["deadline"])
    if finding := _hoard(history, quiet) or _idle_worker(history, quiet):
        return finding
    for job in ledger_of(history).jobs:
        if quiet.between(events[job.at].time, events[job.returned_at or -1].time):
            return None
    return NotJudged("every job met a fault or a slow message")


NO_IDLING = Property(
    "no-idling",
    "While there is no fault and messages are quick, no worker holds more than two new units. None "
    "is left idle for over half a `deadline` while a unit is new, or is half a `deadline` past its "
    "first one.",
    _idling,
    at_end=True,
)
