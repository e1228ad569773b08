"""What every logical clock promises, whatever its stamps are."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from partita.kit import (
    CheckResult,
    Finding,
    Formula,
    History,
    NotJudged,
    Property,
    message_cost,
    parse,
    unfinished_calls,
)
from partita.kit.text import plural
from partita.kit.trace import Abort, Inject, Invoke, Return
from partita.problems.logical_time.timeline import timeline
from partita.v1.logical_time.logical_time_pb2 import Comparison

S = TypeVar("S")
Stamps = Callable[[History], Mapping[int, S]]
"""Each event's stamp, by the position of its report."""


def _unfounded(history: History) -> CheckResult:
    line = timeline(history)
    if line.flaws:
        return line.flaws[0]
    if cycle := line.happened.cycle():
        send = max(at for at in cycle if line.events[at].kind == "send")
        return Finding(
            f"{line.events[send]} was reported after an event that its own Note had caused. "
            "Report events in the order in which they happen",
            tuple(sorted(cycle)),
        )
    return None if line.events else NotJudged("no event was reported")


INTEGRITY = Property(
    "integrity",
    "Each Event and each Note comes from a call or a Note that reached the node. No event is "
    "reported twice or out of order.",
    _unfounded,
)


def _left_undone(history: History) -> CheckResult:
    if stuck := unfinished_calls(history):
        return stuck
    running, aborted = set(history.running), {event.call for _, event in history.all(Abort)}
    crashed_at = {e.fault.node: at for at, e in history.all(Inject) if e.fault.kind == "crash"}
    for event in timeline(history).due:
        lost = event.due_at < crashed_at.get(event.node, -1) or event.call in aborted
        if event.node not in running or lost:
            continue
        if not event.reported:
            message = f"{event} had not been reported when the cluster had settled"
            return Finding(message, (event.due_at,))
        if event.kind == "send" and not event.sent:
            message = f"{event} was reported, but no Note of that name left for node {event.to}"
            return Finding(message, (event.reported_at,))
    return None if history.all(Return) else NotJudged("no running node got a call")


LIVENESS = Property(
    "liveness",
    "Every call returns, every Post sends its Note, and every step, send and receipt is reported.",
    _left_undone,
    at_end=True,
    from_boot=False,
)


def _posts(history: History) -> int:
    return sum(invoke.rpc == "Post" for _, invoke in history.all(Invoke))


COST = message_cost(
    "1 message per Post", lambda history: (posts := _posts(history), plural(posts, "Post"))
)
FORMULA = Formula("1", "Post", _posts, lambda scenario: {"Note": 1})


def clock_condition(
    meaning: str, stamps: Stamps[S], fault: Callable[[S, S], str | None]
) -> Property:
    """`fault` says why the first stamp is not below the second, unless it is."""

    def check(history: History) -> CheckResult:
        line, stamp = timeline(history), stamps(history)
        for cause, effect in line.happened.edges():
            if why := fault(stamp[cause], stamp[effect]):
                a, b = line.events[cause], line.events[effect]
                hidden = a.node != b.node and b.post is None
                way = " (one client told the other, and no node saw it)" * hidden
                return Finding(f"{a} happened before {b}{way}, but {why}", (cause, effect))
        return None if any(line.happened.edges()) else NotJudged("no event happened before another")

    return Property("clock-condition", meaning, check)


def comparisons(name: str, meaning: str, answer: Callable[[bytes], tuple[int, str]]) -> Property:
    """From a request, `answer` gives the right order, and the two stamps in words."""
    words = {value: word for word, value in Comparison.Order.items()}

    def check(history: History) -> CheckResult:
        asked = {e.call: (at, e.data) for at, e in history.all(Invoke) if e.rpc == "Compare"}
        for position, reply in history.all(Return):
            if reply.call in asked:
                asked_at, request = asked[reply.call]
                (right, stamps), given = answer(request), parse(Comparison, reply.data).order
                if given != right:
                    return Finding(
                        f"node {reply.node} answered {words.get(given, given)} for {stamps}, "
                        f"but the answer is {words[right]}",
                        (asked_at, position),
                    )
        if not any(reply.call in asked for _, reply in history.all(Return)):
            return NotJudged("no Compare returned")
        return None

    return Property(name, meaning, check)
