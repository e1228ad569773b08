"""Sets aside the failures that a right program could show under what the search did to it.

A lab's model allows any delay, but an ordinary program may count on more: where the model loses
no message no call fails, no wait outlasts common timeouts, and no process starts in no time.
"""

from collections.abc import Callable
from dataclasses import replace

from partita.engine.assumptions import Model
from partita.model.trace import End, Failure, Inject
from partita.model.verdict import Violation
from partita.problems import find
from partita.runner.doubts import held_too_long
from partita.runner.trial import Outcome, Trial
from partita.search.shrink import renamed

_HOLDS = ("pause", "cut", "partition", "delay")
_SHORTEST_START_S = 0.2
_START_SHARE_OF_BOUND = 0.4


def run_fairly(run: Callable[[Trial], Outcome], trial: Trial) -> Outcome:
    """Makes a run, and sets it aside if a right program could fail in the same way."""
    model = find(trial.scenario.algorithm).model.under(trial.scenario.params)
    outcome = run(_with_slow_starts(model, trial))
    if outcome.judgement.worth_retrying and held_too_long(outcome):
        return replace(outcome, set_aside=True)
    if outcome.judgement.verdict == "pass" or outcome.judgement.empty:
        return outcome
    excuse = _excuse(model, outcome)
    return _set_aside(outcome, excuse) if excuse else outcome


def run_in_search(run: Callable[[Trial], Outcome], trial: Trial) -> Outcome:
    """Like `run_fairly`, for a trial whose ids the search has chosen and no scenario has given."""
    outcome = run_fairly(run, trial)
    if outcome.set_aside or outcome.judgement.verdict == "pass" or outcome.judgement.empty:
        return outcome
    if _counts_on_ids_from_one(run, outcome.replay):
        return _set_aside(outcome, "the program counts on the ids being 1 to N")
    return outcome


def _set_aside(outcome: Outcome, excuse: str) -> Outcome:
    return replace(outcome, judgement=outcome.judgement.voided(excuse), set_aside=True)


def _counts_on_ids_from_one(run: Callable[[Trial], Outcome], trial: Trial) -> bool:
    """Whether a failure may be due only to the ids not being 1 to N.

    A program with its own protocol may count on that. Other ids are there to show whether it orders
    them as text, which it does if the same run passes with lower ids and with higher ones that are
    all of one length.
    """
    nodes = trial.scenario.nodes
    if not trial.scenario.own_protocol or min(nodes) == 1:
        return False
    shifted = ({node: node + shift for node in nodes} for shift in (-len(nodes), len(nodes)))
    controls = (renamed(trial, ids) for ids in shifted)
    return any(run(control).judgement.verdict != "pass" for control in controls)


def _excuse(model: Model, outcome: Outcome) -> str | None:
    """Returns why a right program could fail like this, or None if it could not."""
    trial, end = outcome.trial, outcome.events[-1]
    if not (outcome.judgement.violations and isinstance(end, End)) or outcome.breaks("load-error"):
        return None
    unsafe = any(_is_of_safety(each, outcome) for each in outcome.judgement.violations)
    if trial.schedule.late_timers and not unsafe:
        return "the program gave up during a wait that is longer than common timeouts"
    if end.abandoned and not model.may_lose_calls and _holds_calls_up(trial):
        return "the search held a call up until its caller gave up, which this model rules out"
    if _restarted_too_soon(model, outcome):
        return "a node was back sooner than a process can start"
    return None


def _is_of_safety(violation: Violation, outcome: Outcome) -> bool:
    ended = any(isinstance(outcome.events[position], Failure) for position in violation.events)
    return not (violation.at_end or ended)


def _holds_calls_up(trial: Trial) -> bool:
    held = any(planned.fault.kind in _HOLDS for planned in trial.scenario.faults)
    return bool(held or trial.schedule.preemption or trial.schedule.steps)


def _shortest_start_s(model: Model, trial: Trial) -> float:
    """Returns the least time for a restart. Without a bound on delay, any time is plausible."""
    if not model.round_trip:
        return 0.0
    bound_s: float = trial.scenario.params[model.round_trip]
    return max(_SHORTEST_START_S, _START_SHARE_OF_BOUND * bound_s)


def _with_slow_starts(model: Model, trial: Trial) -> Trial:
    least_s, faults = _shortest_start_s(model, trial), list(trial.scenario.faults)
    for index, planned in enumerate(faults):
        fault = planned.fault
        if fault.kind == "crash" and fault.lasts_s is not None and fault.lasts_s < least_s:
            faults[index] = replace(planned, fault=replace(fault, lasts_s=least_s))
    if tuple(faults) == trial.scenario.faults:
        return trial
    return trial.changed(faults=tuple(faults))


def _restarted_too_soon(model: Model, outcome: Outcome) -> bool:
    least_s, crashed_s = _shortest_start_s(model, outcome.trial), dict[int | None, float]()
    for event in outcome.events:
        if isinstance(event, Inject) and event.fault.kind == "crash" and event.time:
            crashed_s[event.fault.node] = event.time
        elif isinstance(event, Inject) and event.fault.kind == "restart":
            since_s = crashed_s.get(event.fault.node)
            if since_s is not None and round(event.time - since_s, 6) < least_s:
                return True
    return False
