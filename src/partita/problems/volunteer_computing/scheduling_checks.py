"""The properties that the server keeps its workers busy, and wastes none of their work."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from operator import attrgetter
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    in_loads_too,
    kept_if,
    liveness,
    safety,
)
from partita.kit.holdups import ROUNDING_S, lost_s
from partita.kit.programs import unless_busy
from partita.kit.quiet import Quiet
from partita.problems.volunteer_computing.jobs import Unit, jobs_of

# These four are multiples of the deadline.
_EARLIEST = 0.8
"""A unit may be assigned again after so long."""
_OVERDUE = 1.5
"""A unit with no Result is overdue after so long."""
_PATIENCE = 0.5
"""The server may take so long to count a Result, or to give an idle worker a unit."""
_QUICK = 0.1
"""A message is quick if it takes no longer."""
_MOST_HELD = 2


@unless_busy
@safety("deadlines")
def deadlines(history: History) -> CheckResult:
    """A unit is assigned again only once `deadline` has passed or its worker has crashed, and never
    after it has been counted."""
    jobs, events, deadline_s = jobs_of(history), history.events, history.params["deadline"]
    earliest_s = _EARLIEST * deadline_s
    # Behind a slow call, a program's Assignment may have left long after it was made.
    quiet = Quiet(history, _QUICK * deadline_s / 2) if history.of_program else None
    for unit in jobs.units:
        for before, again in pairwise(unit.assignments):
            said = f"the server assigned {unit} to node {again.worker}"
            if history.certain and unit.counts and unit.counts[0].at < again.at:
                return Finding(f"{said} after it had counted it", (unit.counts[0].at, again.at))
            since_s, until_s = events[before.at].time, events[again.at].time
            waited_s = until_s - since_s
            if waited_s >= earliest_s or jobs.crashed_at.get(before.worker, inf) < again.at:
                continue
            if quiet and not quiet.between(since_s - deadline_s, until_s):
                continue
            if waited_s + lost_s(history, jobs.server, since_s, until_s) < earliest_s:
                text = (
                    f"{said} {waited_s:.3f}s after node {before.worker}, but the deadline is "
                    f"{deadline_s:g}s"
                )
                return Finding(text, (before.at, again.at))
    return kept_if(any(unit.assignments for unit in jobs.units), "no unit was assigned")


def _server_end(history: History) -> int:
    """Returns the position of the server's first crash, or else of the last event."""
    jobs = jobs_of(history)
    return jobs.crashed_at.get(jobs.server, len(history.events) - 1)


@in_loads_too
@liveness("late-results")
def late_results(history: History) -> CheckResult:
    """A unit is counted within half a `deadline` of its first `Result`, however late that is."""
    jobs, events, end = jobs_of(history), history.events, _server_end(history)
    patience_s = _PATIENCE * history.params["deadline"]
    for unit in jobs.units:
        if not (arrival := unit.first_arrival):
            continue
        counted_at = min(unit.counts[0].at, end) if unit.counts else end
        since_s, until_s = events[arrival.at].time, events[counted_at].time
        late_s = until_s - since_s - patience_s
        if late_s > 0 and late_s > lost_s(history, jobs.server, since_s, until_s):
            text = (
                f"the first Result of {unit} came from node {arrival.worker}, and was not counted. "
                "A late result is as good as any"
            )
            return Finding(text, (arrival.at,))
    return kept_if(any(unit.counts for unit in jobs.units), "no Result had to be counted")


@liveness("no-idling")
def no_idling(history: History) -> CheckResult:
    """While there is no fault and messages are quick, no worker holds more than two new units. None
    is left idle for over half a `deadline` while a unit is new, or is half a `deadline` past its
    first one."""
    jobs = jobs_of(history)
    if history.scenario.network.duplicate or history.faults("duplicate"):
        return NotJudged("messages could be repeated")
    if history.of_program and jobs.crashed_at:
        return NotJudged("a node crashed, and a program's calls to a dead node are not seen")
    quiet = Quiet(history, _QUICK * history.params["deadline"])
    if finding := _overloaded_worker(history, quiet) or _idle_worker(history, quiet):
        return finding
    for job in jobs.all:
        ended_s = history.events[job.call.returned_at or -1].time
        if quiet.between(job.call.time, ended_s):
            return None
    return NotJudged("every job met a fault or a slow message")


def _overloaded_worker(history: History, quiet: Quiet) -> Finding | None:
    """Finds a worker with too many new units. A later Assignment may well go to a busy worker."""
    for job in jobs_of(history).all:
        changes = []
        for unit in (each for each in job.units if each.assignments):
            at, worker = unit.assignments[0]
            changes.append((at, worker, +1))
            if answer := next((each for each in unit.answers if each.worker == worker), None):
                changes.append((answer.at, worker, -1))
        held = Counter[int]()
        for at, worker, change in sorted(changes):
            held[worker] += change
            if held[worker] > _MOST_HELD and quiet.between(job.call.time, history.events[at].time):
                text = f"node {worker} was given a third unit before it had answered two others"
                return Finding(f"{text}. If it is slow, they all wait", (at,))
    return None


class _Backlog(NamedTuple):
    """A stretch in which some unit was new or overdue, and had not been handed out."""

    since_s: float
    until_s: float
    unit: Unit
    """The unit that waited until its end."""


def _backlogs(history: History) -> list[_Backlog]:
    """Returns the stretches in order, merged so that none meets another."""
    events, stretches = history.events, []
    overdue_s = _OVERDUE * history.params["deadline"]
    for job in jobs_of(history).all:
        for unit in job.units:
            first_s, second_s, *_ = [*(events[at].time for at, _ in unit.assignments), inf, inf]
            answered_s = events[unit.answers[0].at].time if unit.answers else inf
            stretches.append(_Backlog(job.call.time, first_s, unit))
            stretches.append(_Backlog(first_s + overdue_s, min(second_s, answered_s), unit))
    merged: list[_Backlog] = []
    for each in sorted(stretches, key=attrgetter("since_s")):
        if merged and each.since_s <= merged[-1].until_s:
            if each.until_s > merged[-1].until_s:
                merged[-1] = _Backlog(merged[-1].since_s, each.until_s, each.unit)
        elif each.since_s < each.until_s:
            merged.append(each)
    return merged


def _idle_stretches(history: History) -> Iterator[tuple[int, int, int]]:
    """Yields a worker, and two positions between which it had no Assignment to answer."""
    jobs, changes = jobs_of(history), defaultdict[int, list[tuple[int, int]]](list)
    for unit in jobs.units:
        for at, worker in unit.assignments:
            changes[worker].append((at, +1))
        for at, worker in unit.answers:
            changes[worker].append((at, -1))
    for worker in jobs.workers:
        held = since = 0
        for at, change in sorted(changes[worker]):
            if not held:
                yield worker, since, at
            held += change
            since = at
        if not held:
            yield worker, since, len(history.events) - 1


def _idle_worker(history: History, quiet: Quiet) -> Finding | None:
    events, server, end = history.events, jobs_of(history).server, _server_end(history)
    deadline_s = history.params["deadline"]
    patience_s = _PATIENCE * deadline_s
    backlogs = _backlogs(history)
    ends_s = [backlog.until_s for backlog in backlogs]
    for worker, since, until in _idle_stretches(history):
        idle_since_s, idle_until_s = events[since].time, events[min(until, end)].time
        for index in range(bisect_right(ends_s, idle_since_s), len(backlogs)):
            backlog = backlogs[index]
            if backlog.since_s > idle_until_s:
                break
            from_s, to_s = max(backlog.since_s, idle_since_s), min(backlog.until_s, idle_until_s)
            if (idle_s := to_s - from_s) <= patience_s + ROUNDING_S:
                continue
            doubt_s = lost_s(history, server, backlog.since_s - _OVERDUE * deadline_s, to_s)
            if idle_s > patience_s + doubt_s and quiet.between(idle_since_s, from_s + patience_s):
                unit = backlog.unit
                overdue = unit.assignments and events[unit.assignments[0].at].time < backlog.until_s
                state = "overdue" if overdue else "yet to be assigned"
                text = f"node {worker} had nothing to do for {idle_s:.3f}s while {unit} was {state}"
                return Finding(text, (since, until))
    return None
