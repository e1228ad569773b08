"""The properties of the four semantics."""

from collections.abc import Callable
from functools import partial

from partita.kit import Finding, History, Property, calls_return, in_loads_too, only_kept_if
from partita.kit.holdups import lost_s
from partita.kit.programs import unless_busy
from partita.kit.text import plural
from partita.kit.trace import Inject
from partita.problems.rpc_semantics.bank import memo_of
from partita.problems.rpc_semantics.calls import Call, calls_of, quoted

EARLY_SHARE = 0.9
"""A timer may seem to fire this early."""
_MOST_MARKS = 3


def _first(check: Callable[[History, Call], Finding | None], history: History) -> Finding | None:
    return next(filter(None, (check(history, call) for call in calls_of(history).all)), None)


def _repeated(history: History, call: Call) -> Finding | None:
    if len(call.executions) < 2:
        return None
    first, second = call.executions[:2]
    crashed = calls_of(history).server_was_down(first, second)
    why = ". The server crashed in between" if crashed else ""
    text = f"the bank executed {call} {plural(len(call.executions), 'time')}{why}"
    return Finding(text, (first, second))


def _gave_up(history: History, call: Call) -> Finding | None:
    if call.returned_at is None or call.result:
        return None
    count = sum(at < call.returned_at for at in call.executions)
    text = f"{call} returned with no result, after {plural(count, 'execution')}"
    return Finding(text, (call.at, call.returned_at))


def _maybe(history: History, call: Call) -> Finding | None:
    if len(call.requests) > 1:
        text = f"{call} sent {len(call.requests)} Requests, and may send only one"
        return Finding(text, tuple(call.requests[:_MOST_MARKS]))
    if finding := _repeated(history, call):
        return finding
    if call.returned_at is None or call.result:
        return None
    timeout_s, began_s = history.scenario.params["timeout"], history.events[call.at].time
    if not call.requests:
        if history.of_program and (history.all(Inject) or not history.faultless):
            return None  # A refused call is not in the trace, and nor is one that a fault holds up.
        return Finding(f"{call} returned without having sent its Request", (call.returned_at,))
    if calls_of(history).server_was_down(call.at, call.returned_at):
        return None
    waited_s = history.events[call.returned_at].time - began_s
    doubt_s = lost_s(history, call.node, began_s, began_s + waited_s)
    for came_at in call.replies.values():
        came_s = history.events[came_at].time - began_s
        if came_at < call.returned_at and came_s + doubt_s < timeout_s / 2:
            text = f"{call} returned with no result, though a Reply with one had come in time"
            return Finding(text, (came_at, call.returned_at))
    if waited_s + doubt_s < EARLY_SHARE * timeout_s:
        text = f"{call} gave up after {waited_s:.3f}s, but `timeout` is {timeout_s:g}s"
        return Finding(text, (call.at, call.returned_at))
    return None


def _at_most_once(history: History, call: Call) -> Finding | None:
    finding = _gave_up(history, call)
    if finding and not calls_of(history).server_was_down(*finding.events):
        return Finding(f"{finding.message}, though the server was up all through", finding.events)
    return _repeated(history, call)


def _promise(name: str, meaning: str, check: Callable[[History, Call], Finding | None]) -> Property:
    def own(history: History, call: Call) -> Finding | None:
        return check(history, call) if call.semantics == name else None

    def returned(history: History) -> bool:
        return any(call.semantics == name and call.returned_at for call in calls_of(history).all)

    promise = Property(name, meaning, partial(_first, own))
    return only_kept_if(promise, returned, f"no {name} call returned")


def _any_executed(history: History) -> bool:
    return any(call.executions for call in calls_of(history).all)


SEMANTICS = (
    _promise(
        "exactly-once",
        "Such a call is never executed twice, and returns only with a result.",
        lambda history, call: _repeated(history, call) or _gave_up(history, call),
    ),
    _promise(
        "at-most-once",
        "Such a call is never executed twice. It returns with no result only if the server was "
        "down during the call.",
        _at_most_once,
    ),
    _promise("at-least-once", "Such a call returns only with a result.", _gave_up),
    unless_busy(
        _promise(
            "maybe",
            "Such a call sends one Request and is never executed twice. It returns with no result "
            "only if no Reply came within `timeout`.",
            _maybe,
        )
    ),
)


def _wrong_result(history: History, call: Call) -> Finding | None:
    if call.returned_at is None or not call.result:
        return None
    receipt = call.result.receipt
    issued_at, issued = calls_of(history).issued.get(receipt, (call.returned_at, None))
    if issued_at >= call.returned_at:
        why = "which the bank had not given the server"
    elif memo_of(receipt) != call.order.memo:
        why = f"which belongs to another order, {quoted(memo_of(receipt))}"
    elif issued != call.result:
        why = "but not with the balance and the error that the bank gave with it"
    elif call.replies.get(receipt, call.returned_at) >= call.returned_at:
        why = "before any Reply had brought it"
    else:
        return None
    text = f"{call} returned the receipt {quoted(receipt)}, {why}"
    return Finding(text, tuple(sorted({min(issued_at, call.returned_at), call.returned_at})))


RESULTS = only_kept_if(
    Property(
        "results",
        "A call's result is what the bank gave for an execution of this very order, an error too.",
        partial(_first, _wrong_result),
    ),
    lambda history: any(call.result for call in calls_of(history).all),
    "no call returned a result",
)

INTEGRITY = only_kept_if(
    Property(
        "integrity",
        "Only the server has orders executed, and only those that a Request has brought it. It "
        "sends at most one Reply for each copy of a Request.",
        lambda history: next(iter(calls_of(history).flaws), None),
    ),
    _any_executed,
    "no order was executed",
)


def _overlap(history: History) -> Finding | None:
    for pair in calls_of(history).overlaps:
        return Finding("the server reported an Execute before the bank had answered the last", pair)
    return None


QUEUEING = only_kept_if(
    Property(
        "queueing",
        "After an Execute, the server reports no other until Executed has come or it has "
        "restarted.",
        _overlap,
    ),
    lambda history: sum(len(call.executions) for call in calls_of(history).all) > 1,
    "the bank executed fewer than two orders",
)


def _how_far(call: Call) -> str:
    if call.replies:
        return "A Reply with its result did reach the client"
    sent = f"The client sent {plural(len(call.requests), 'Request')}"
    if call.reached_at is None:
        return f"{sent}, and none reached the server"
    reply = "no Reply with its result arrived" if call.answered else "no Reply had its result"
    return f"{sent}, the bank executed it {plural(len(call.executions), 'time')}, and {reply}"


def _stuck(history: History) -> Finding | None:
    calls, running = calls_of(history), set(history.running)
    latest = {call.node: call for call in calls.all}
    for call in calls.all:
        marks = (call.at, *call.requests[-1:], *call.executions[:1])
        if call.returned_at is None and not call.aborted and call.node in running:
            if call.semantics == "maybe" or calls.server in running:
                return Finding(f"{call} never returned. {_how_far(call)}", marks)
        elif (
            call is latest[call.node]
            and call.reached_at is not None
            and not (call.answered or calls.server_was_down(call.at, len(history.events)))
            and calls.server in running
        ):
            return Finding(f"the server never answered {call}. {_how_far(call)}", marks)
    return None


LIVENESS = only_kept_if(
    in_loads_too(
        Property(
            "liveness",
            "A call returns if its node stays up and the server is up in the end; a `maybe` call "
            "does in any case. A server that stays up answers each client's last call, if a "
            "Request reaches it.",
            _stuck,
            at_end=True,
        )
    ),
    lambda history: any(call.returned_at for call in calls_of(history).all),
    "no call had to return",
)

TERMINATION = calls_return(
    "termination", "Every call returns, even if the server never comes back."
)
