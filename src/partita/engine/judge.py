"""Judges a trace as a pass, a failure or inconclusive."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from partita.engine.history import History
from partita.engine.properties import NotJudged
from partita.engine.spec import Algorithm
from partita.model.scenario import Scenario
from partita.model.trace import (
    Deliver,
    Drop,
    Event,
    Failure,
    Inject,
    Invoke,
    Report,
    Return,
    Send,
    Stall,
    Trouble,
)
from partita.model.verdict import NOTHING_JUDGED, Judgement, Violation


class _Overrun(NamedTuple):
    """Stalls of the machine that broke the model's bound on delay."""

    stalled_s: float
    slack_s: float
    """How long the machine could have stalled without breaking it."""
    bound_s: float


def judge(algorithm: Algorithm, scenario: Scenario, events: Sequence[Event]) -> Judgement:
    """Judges the trace of a whole run."""
    return judge_history(algorithm, History(scenario, events))


def judge_history(algorithm: Algorithm, history: History) -> Judgement:
    """Gives the verdict on a run or a load, and says what became of each property."""
    judgement = _judge_run(algorithm, history)
    if judgement.verdict == "fail" and _call_expired(algorithm, history, judgement):
        why = "a call between live nodes missed its deadline, which this model rules out"
        return replace(judgement.voided(why), worth_retrying=True)
    return judgement


def _call_expired(algorithm: Algorithm, history: History, judgement: Judgement) -> bool:
    """Whether the network made a program's call fail, which the model rules out."""
    if not (history.end and history.end.expired):
        return False
    if any(each.property == "load-error" for each in judgement.violations):
        return False
    model = algorithm.model.under(history.scenario.params)
    return not (model.may_lose_calls or model.departures(history.scenario))


def _judge_run(algorithm: Algorithm, history: History) -> Judgement:
    overrun = _overrun(algorithm, history)
    trouble_at, trouble = next(iter(history.all(Trouble)), (inf, None))
    if failures := history.all(Failure):
        position, failure = failures[0]
        # An assertion may rest on the bound on delay. A loop or a storm causes stalls itself.
        excused = overrun and failure.blame.kind == "exception"
        if not excused and position < trouble_at:
            return _judge_failure(algorithm, history, position, failure, stalled=bool(overrun))
    if trouble:
        return replace(_unjudged(algorithm, history, trouble.message), worth_retrying=True)
    judgement = _judge_properties(algorithm, history)
    # A load cannot be made again, and a program's run is slow, so there a stall only excuses.
    if overrun and (judgement.violations or (history.from_boot and not history.of_program)):
        stalled_s, slack_s, bound_s = overrun
        why = f"the machine stalled for {stalled_s:.3f}s, too long for a {bound_s:g}s round trip"
        return replace(judgement.voided(why), worth_retrying=True, overrun=stalled_s / slack_s)
    if judgement.violations:
        return judgement
    if history.from_boot and not history.settled:
        why = "the run ended before the cluster had settled"
        return replace(judgement, verdict="inconclusive", reason=why)
    if stranded := algorithm.problem.workload.why_unfinished(history.for_checkers):
        return judgement.voided(stranded)
    finished = len(history.all(Return)) + len(history.all(Report))
    if not finished and (history.all(Invoke) or not history.all(Send)):
        return replace(judgement.voided("no call finished and nothing was reported"), empty=True)
    if judgement.properties and all(judgement.properties.values()):
        return replace(judgement, verdict="inconclusive", reason=NOTHING_JUDGED, empty=True)
    return judgement


def _judge_properties(algorithm: Algorithm, history: History) -> Judgement:
    """Gives the verdict by the properties alone. Of two with one name, either may judge."""
    violations: list[Violation] = []
    reasons: dict[str, str | None] = {}
    for each in algorithm.judged_by(history.scenario):
        outcome = each.judge(history)
        if isinstance(outcome, NotJudged):
            reasons.setdefault(each.name, outcome.reason)
            continue
        reasons[each.name] = None
        if outcome:
            violations.append(outcome)
    return Judgement(
        "fail" if violations else "pass",
        tuple(violations),
        messages=len(history.peer_sends),
        operations=len(history.all(Return)),
        properties=reasons,
    )


def _unjudged(algorithm: Algorithm, history: History, reason: str) -> Judgement:
    """Gives the inconclusive verdict for a run on which no property is even tried."""
    return Judgement(
        "inconclusive",
        reason=reason,
        messages=len(history.peer_sends),
        operations=len(history.all(Return)),
        properties={each.name: reason for each in algorithm.judged_by(history.scenario)},
    )


def _judge_failure(
    algorithm: Algorithm, history: History, position: int, failure: Failure, *, stalled: bool
) -> Judgement:
    """Gives the verdict on a run that ended at an exception, an endless loop or the like."""
    violation = blamed(position, failure)
    cut_short = _unjudged(algorithm, history, f"the run ended at the {violation.property}")
    if _follows_excess_treason(algorithm, history, position, failure):
        if broken := tuple(algorithm.violations(history)):
            return replace(cut_short, verdict="fail", violations=broken, reason="")
        why = "a node raised an exception after treason that the model rules out"
        return replace(cut_short, reason=f"{why}: {violation.message}")
    # Where messages never pause, a storm is often the sequel of a broken property.
    sequel = algorithm.search.never_idle and failure.blame.kind == "message-storm" and not stalled
    causes = algorithm.violations(history) if sequel else ()
    return replace(cut_short, verdict="fail", violations=(*causes, violation), reason="")


def blamed(position: int, failure: Failure) -> Violation:
    """Returns the violation that a solution's failure amounts to."""
    blame = failure.blame
    place = f"{blame.frames[-1]}: " if blame.frames else ""
    node = "" if blame.kind == "load-error" or not failure.node else f" (on node {failure.node})"
    return Violation(blame.kind, f"{place}{blame.message}{node}", (position,), blame.frames)


def _follows_excess_treason(
    algorithm: Algorithm, history: History, position: int, failure: Failure
) -> bool:
    """Whether an exception may come of Byzantine faults that the model rules out."""
    scenario, faults = history.scenario, (inject.fault for _, inject in history.all(Inject))
    if failure.blame.kind != "exception" or scenario.violates == "exception":
        return False
    if algorithm.model.bears_traitors(scenario, faults):
        return False
    forged = {send.message for _, send in history.all(Send) if send.meant is not None}
    return any(
        (isinstance(event, Deliver) and event.message in forged)
        or (isinstance(event, Drop) and event.reason == "withheld")
        for event in history.events[:position]
    )


def _overrun(algorithm: Algorithm, history: History) -> _Overrun | None:
    """Returns the machine's stalls if they broke the bound on delay.

    Such a run shows nothing, for or against a solution that relies on the bound.
    """
    if not (algorithm.model.round_trip and (stalls := history.all(Stall))):
        return None
    bound_s = history.scenario.params[algorithm.model.round_trip]
    # A scenario that breaks the bound itself leaves the machine half of it.
    slack_s = bound_s / 2 - history.scenario.longest_delay_s
    slack_s = slack_s if slack_s > 0 else bound_s / 2
    stalled_s = _most_within([stall for _, stall in stalls], bound_s / 2)
    return _Overrun(stalled_s, slack_s, bound_s) if stalled_s >= slack_s else None


def _most_within(stalls: list[Stall], window_s: float) -> float:
    """Returns the longest total of stalls that begin within one window.

    One message can meet all of them.
    """
    starts: list[float] = []
    ends: list[float] = []
    for began_s, ended_s in sorted((stall.time - stall.seconds, stall.time) for stall in stalls):
        if ends and began_s <= ends[-1]:
            ends[-1] = max(ends[-1], ended_s)
        else:
            starts.append(began_s)
            ends.append(ended_s)
    most_s, total_s, first = 0.0, 0.0, 0
    for began_s, ended_s in zip(starts, ends, strict=True):
        total_s += ended_s - began_s
        while starts[first] < began_s - window_s:
            total_s -= ends[first] - starts[first]
            first += 1
        most_s = max(most_s, total_s)
    return round(most_s, 6)
