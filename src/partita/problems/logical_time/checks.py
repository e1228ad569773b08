"""Checks what every logical clock promises, whatever its stamps are."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from partita.kit import (
    CheckResult,
    Finding,
    Formula,
    History,
    Property,
    formula_cost,
    kept_if,
    liveness,
    safety,
    unfinished_calls,
)
from partita.kit.text import plural
from partita.problems.logical_time.timeline import timeline_of
from partita.v1.logical_time.logical_time_pb2 import Comparison

S = TypeVar("S")
StampsOf = Callable[[History], Mapping[int, S]]
"""Returns each event's stamp, by the position of its report."""


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """Each Event and each Note comes from a call or a Note that reached the node. No event is
    reported twice or out of order."""
    timeline = timeline_of(history)
    if timeline.mismatches:
        return timeline.mismatches[0]
    if cycle := timeline.happened.cycle():
        send_at = max(at for at in cycle if timeline.reported[at].kind == "send")
        return Finding(
            f"{timeline.reported[send_at]} was reported after an event that its own Note had "
            "caused. Report events in the order in which they happen",
            tuple(sorted(cycle)),
        )
    return kept_if(timeline.reported, "no event was reported")


@liveness("liveness", from_boot=False)
def all_reported(history: History) -> CheckResult:
    """Every call returns, every Post sends its Note, and every step, send and receipt is
    reported."""
    if stuck := unfinished_calls(history):
        return stuck
    running = set(history.running)
    last_crash_at = {crash.node: crash.at for crash in history.faults("crash")}
    for event in timeline_of(history).expected:
        crashed_since = event.due_at < last_crash_at.get(event.node, -1)
        if event.node not in running or crashed_since or (event.call and event.call.aborted):
            continue
        if not event.reported:
            text = f"{event} had not been reported when the cluster had settled"
            return Finding(text, (event.due_at,))
        if event.kind == "send" and not event.note_sent:
            text = f"{event} was reported, but no Note of that name left for node {event.to}"
            return Finding(text, (event.reported_at,))
    return kept_if(any(call.returned for call in history.calls()), "no running node got a call")


FORMULA = Formula(
    "1", "Post", lambda history: len(history.calls("Post")), lambda scenario: {"Note": 1}
)
COST = formula_cost(
    FORMULA, limit="1 message per Post", describe=lambda history, posts: plural(posts, "Post")
)


def clock_condition(
    meaning: str, stamps_of: StampsOf[S], why_not_below: Callable[[S, S], str | None]
) -> Property:
    """Returns the property that a cause has a lower stamp than its effect.

    `why_not_below` returns None if its first stamp is below its second, and otherwise a reason.
    """

    def check(history: History) -> CheckResult:
        timeline, stamps = timeline_of(history), stamps_of(history)
        for cause_at, effect_at in timeline.happened.edges():
            if why := why_not_below(stamps[cause_at], stamps[effect_at]):
                cause, effect = timeline.reported[cause_at], timeline.reported[effect_at]
                text = f"{cause} happened before {effect}"
                if cause.node != effect.node and not effect.send:
                    text += " (one client told the other, and no node saw it)"
                return Finding(f"{text}, but {why}", (cause_at, effect_at))
        return kept_if(any(timeline.happened.edges()), "no event happened before another")

    return Property("clock-condition", meaning, check)


def check_comparisons(history: History, compare: Callable[[Any], tuple[int, str]]) -> CheckResult:
    """Checks the answers to Compare.

    From a request, `compare` gives the right order, and the two stamps in words.
    """
    answers = history.returns("Compare")
    for answer in answers:
        right, stamps = compare(answer.call.request)
        if (given := answer.response.order) != right:
            names = {value: name for name, value in Comparison.Order.items()}
            return Finding(
                f"node {answer.node} answered {names.get(given, given)} for {stamps}, "
                f"but the answer is {names[right]}",
                (answer.call.at, answer.at),
            )
    return kept_if(answers, "no Compare returned")
