"""Client calls that never returned, and what their nodes were doing."""

from collections.abc import Collection
from typing import Any

from partita.engine.history import History, tally
from partita.engine.links import ActiveFault
from partita.engine.properties import CheckResult, Finding, NotJudged, Property
from partita.engine.records import Retried
from partita.kit.quorums import is_majority
from partita.model.faults import Fault
from partita.model.trace import Abort, Deliver, Inject, Invoke, Lift, Waiting
from partita.model.units import name_nodes, plural


def unfinished_calls(history: History) -> Finding | None:
    """Returns a finding if a call at a running node has not returned, or ended with an error."""
    running = set(history.running)
    stuck = [pair for pair in history.open_calls if pair[1].node in running]
    if not stuck:
        return _failed_call(history)
    waits = {event.call: event.where for _, event in history.all(Waiting)}
    heard = {
        event.node: history.send_by_number.get(event.message) for _, event in history.all(Deliver)
    }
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
    """Returns the property that every call at a running node returns. A load judges it too."""

    def check(history: History) -> CheckResult:
        if not history.all(Invoke):
            return NotJudged("no client made a call")
        return unfinished_calls(history)

    return Property(name, meaning, check, at_end=True, from_boot=False)


def still_sending(
    history: History, quiet_s: float, claim: str, types: Collection[str] | None = None
) -> Finding | None:
    """Finds messages, of any type or of these, in the last `quiet_s` of a run that never went idle.

    `claim` begins the finding, as in "the election never ends".
    """
    late = [
        (at, send)
        for at, send in history.peer_sends
        if (types is None or send.type in types) and history.is_late(send, quiet_s)
    ]
    if not late:
        return None
    first_at, _ = late[0]
    return Finding(
        f"{claim}: after the cluster had had its time to settle, the last {quiet_s:g}s still saw "
        f"{tally(late)}",
        (first_at,),
    )


def connected_majority(history: History) -> list[int]:
    """Returns the running nodes on the majority's side at the end, if there is one.

    While single links are cut there is none: a node that talks and cannot hear may disturb
    the others for ever.
    """
    faults: list[Fault] = []
    for _, event in history.merged(Inject, Lift):
        if isinstance(event, Lift) and event.fault in faults:
            faults.remove(event.fault)
        elif isinstance(event, Inject) and event.fault.kind == "heal":
            faults = []
        elif isinstance(event, Inject) and event.fault.kind == "partition":
            faults = [*(each for each in faults if each.kind == "cut"), event.fault]
        elif isinstance(event, Inject) and event.fault.kind == "cut":
            faults.append(event.fault)
    if any(fault.kind == "cut" for fault in faults):
        return []
    splits = [ActiveFault(fault) for fault in faults]
    for node in history.running:
        side = [to for to in history.running if not any(each.covers(node, to) for each in splits)]
        if is_majority(history, side):
            return side
    return []


def majority_answers(name: str = "liveness") -> Property:
    """Returns the property that every request is answered once a majority is up and connected.

    It is for clients that try again, as those of `ClosedLoop` do.
    """

    def check(history: History) -> CheckResult:
        majority, requests = connected_majority(history), history.requests()

        def is_owed_an_answer(request: Retried[Any, Any]) -> bool:
            call = request.first
            if request.answer or call.rpc in history.scenario.workload.harness_calls:
                return False
            # A call that is not tried again is owed one only by its own node, if that can serve.
            return bool(call.request_number) or (call.is_open and call.node in majority)

        if not majority:
            return NotJudged("too few nodes were up and connected at the end")
        if not requests:
            return NotJudged("no client made a request")
        waiting = next((each for each in requests if is_owed_an_answer(each)), None)
        if waiting is None:
            return None
        first, numbers = waiting.first, {call.number for call in waiting.tries}
        text = (
            f"{first.rpc} began at {first.time:.3f}s and was never answered, with "
            f"{name_nodes(majority)} up. Its client made {plural(len(numbers), 'call')} at "
            f"{name_nodes(sorted({call.node for call in waiting.tries}))}"
        )
        for _, wait in history.all(Waiting):
            if wait.call in numbers and wait.node in majority:
                return Finding(f"{text}. Node {wait.node} waits at {wait.where}", (first.at,))
        return Finding(text, (first.at,))

    meaning = "Once a majority of the nodes is up and connected, every request is answered."
    return Property(name, meaning, check, at_end=True, from_boot=False)
