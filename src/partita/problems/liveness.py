"""Client calls that never returned, and what their nodes were doing."""

from partita.engine.history import History
from partita.engine.spec import CheckResult, Finding, NotJudged, Property
from partita.model.trace import Abort, Deliver, Invoke, Waiting
from partita.model.units import name_nodes


def unfinished_calls(history: History) -> Finding | None:
    running = set(history.running)
    stuck = [pair for pair in history.open_calls if pair[1].node in running]
    if not stuck:
        return _failed_call(history)
    waits = {event.call: event.where for _, event in history.all(Waiting)}
    heard = {event.node: history.sends.get(event.message) for _, event in history.all(Deliver)}
    awaited = {send.node: send for send in reversed(history.unanswered_requests)}
    # A node that waits for a peer's reply may only be a bystander.
    first = min((invoke for _, invoke in stuck), key=lambda invoke: invoke.node in awaited)
    place = f"waits at {waits[first.call]} and " if first.call in waits else ""
    last = heard.get(first.node)
    news = (
        f"last heard {last.type.lstrip('/')} from node {last.node}" if last else "has heard nothing"
    )
    if request := awaited.get(first.node):
        news = f"has had no reply to its {request.type.lstrip('/')} from node {request.to}"
    elif callers := {send.node for send in history.unanswered_requests if send.to == first.node}:
        news = f"has not answered {name_nodes(sorted(callers))} either, though it waits for no peer"
    others = sorted({invoke.node for _, invoke in stuck} - {first.node})
    also = f"; nor had a call at {name_nodes(others)}" if others else ""
    return Finding(
        f"{first.rpc} at node {first.node} had not returned when the cluster had settled{also}. "
        f"Node {first.node} {place}{news}",
        tuple(position for position, _ in stuck),
    )


def _failed_call(history: History) -> Finding | None:
    """A call that a live node ended with an error, as one through an adapter may."""
    for position, abort in history.all(Abort):
        if abort.status:
            text = f"a call at node {abort.node} ended with {abort.status}, and had no answer"
            return Finding(text, (position,))
    return None


def calls_return(name: str, meaning: str) -> Property:
    """The property that every call at a running node returns. A load judges it too."""

    def check(history: History) -> CheckResult:
        if not history.all(Invoke):
            return NotJudged("no client made a call")
        return unfinished_calls(history)

    return Property(name, meaning, check, at_end=True, from_boot=False)
