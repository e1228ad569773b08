"""Six messages for a first call, and two afterwards."""

from collections import Counter

from partita.kit import Finding, History, Property, only_kept_if, when_calm
from partita.kit.text import plural, tally
from partita.kit.trace import Invoke, Return
from partita.problems.rpc_binding import hosts
from partita.problems.rpc_binding.exchanges import Call, calls_of
from partita.problems.rpc_binding.exports import Timeline, exports_of
from partita.v1.rpc_binding.rpc_binding_pb2 import DONE

_LIMIT = (
    "4 messages for an `Export`, 6 for a client's first call to an interface (8 if it is guarded), "
    "and 2 for a call after one that was `DONE`, with no `Export` since, nor a failed call or a "
    "test of the guard by that client. A client broadcasts at most twice"
)


def messages(call: Call) -> int:
    """Each request has its reply."""
    return 2 * sum(send.call > 0 for _, send in call.sends)


def _dear_call(history: History) -> Finding | None:
    timeline, returns = Timeline(history), {call.returned_at: call for call in calls_of(history)}
    last: dict[tuple[int, str], int] = {}
    upset_at: dict[int, int] = {}
    for position, event in history.merged(Invoke, Return):
        timeline.hear(position, event)
        if not (call := returns.get(position)):
            continue
        if not call.question or call.question.challenge or call.answer.code != DONE:
            upset_at[call.node] = position
        if not call.question:
            continue
        key = call.node, call.question.interface
        before, last[key] = last.get(key), call.at
        since = call.at if before is None else before
        if max(timeline.changed_at, upset_at.get(call.node, -1)) < since:
            exports = timeline.steady(key[1], call.at, position)
            guarded = any(export.offers[key[1]].grants for export in exports)
            most, kind = (6 + 2 * guarded, "a first") if before is None else (2, "a later")
            if messages(call) > most:
                text = f"{call} took {messages(call)} messages, but {kind} call needs only {most}"
                return Finding(f"{text}. It sent {tally(call.sends)}", (call.at, position))
    return None


def _dear_upkeep(history: History) -> Finding | None:
    roles, exports = hosts.roles(history.scenario.nodes), len(exports_of(history))
    calling = {position for call in calls_of(history) for position, _ in call.sends}
    broadcasts: Counter[tuple[int, int, str]] = Counter()
    others = []
    for position, send in history.peer_sends:
        if send.type in ("Locate", "Here"):
            broadcasts[link := (send.node, send.to, send.type)] += 1
            if broadcasts[link] > 2:
                text = f"node {send.node} sent node {send.to} a third {send.type}"
                return Finding(text, (position,))
        elif send.call >= 0 and not (roles.get(send.node) == "client" and position in calling):
            others.append((position, send))
    if len(others) > 2 * exports:
        text = f"{plural(len(others), 'request')} belong to no call ({tally(others)})"
        limit = f"the limit for {plural(exports, 'Export')} is {2 * exports}"
        return Finding(f"{text}, but {limit}", (others[2 * exports][0],))
    return None


COST = when_calm(
    only_kept_if(
        Property("message-cost", "", lambda run: _dear_call(run) or _dear_upkeep(run), at_end=True),
        exports_of,
        "nothing was exported",
    ),
    _LIMIT,
)
