"""Cuts a failing run off where its violation is complete, so that nobody reads what came after."""

from collections.abc import Sequence
from dataclasses import replace

from partita.engine.judge import judge
from partita.model.trace import Drop, End, Event, Inject, Log, Report, Return, Send, State, Write
from partita.problems import find
from partita.runner.trial import Outcome


def cut_at_violation(outcome: Outcome, property: str) -> Outcome:
    """Returns the start of the run that already breaks the property, if it has one.

    A run that breaks it only once it has settled is returned whole.
    """
    violation = next((v for v in outcome.judgement.violations if v.property == property), None)
    events, scenario = outcome.events, outcome.trial.scenario
    end = events[-1] if events else None
    if not (violation and violation.events and isinstance(end, End)) or violation.at_end:
        return outcome
    # A check may need events after those that it marks, as when a deadline has to pass.
    length, more = max(violation.events) + 1, 1
    while (length := whole_steps(events, length)) < len(events) - 1:
        start = events[:length]
        faults = sum(isinstance(event, Inject) for event in start)
        end_s = max(event.time for event in start)
        start.append(
            replace(end, time=end_s, settled=False, idle=False, touched=end.touched[:faults])
        )
        judgement = judge(find(scenario.algorithm), scenario, start)
        broken = {each.property for each in judgement.violations}
        # The cut itself must not make anything else look wrong.
        if property in broken and all(map(outcome.breaks, broken)):
            pages = tuple((time_s, page) for time_s, page in outcome.pages if time_s <= end_s)
            return replace(outcome, events=start, judgement=judgement, pages=pages)
        length, more = length + more, 2 * more
    return outcome


def whole_steps(events: Sequence[Event], length: int) -> int:
    """Lengthens a start of the trace to the end of its last step. Half a step can look wrong."""
    while length < len(events):
        event = events[length]
        is_output = isinstance(event, Send | Report | Return | Write | Drop | Log | State)
        if not is_output or event.time != events[length - 1].time:
            break
        length += 1
    return length
