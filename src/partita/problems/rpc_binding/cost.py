"""The `message-cost` property: six messages for a first call, and two afterwards."""

from collections import Counter

from partita.kit import CheckResult, Finding, History, Property, kept_if, when_calm
from partita.kit.text import plural, tally
from partita.problems.rpc_binding import hosts
from partita.problems.rpc_binding.exchanges import remote_calls_of, returned_calls_of
from partita.problems.rpc_binding.exports import ExportsSoFar, exports_of
from partita.v1.rpc_binding.rpc_binding_pb2 import DONE

_LIMIT = (
    "4 messages for an `Export`, 6 for a client's first call to an interface (8 if it is guarded), "
    "and 2 for a call after one that was `DONE`, with no `Export` since, nor a failed call or a "
    "test of the guard by that client. A client broadcasts at most twice"
)


def _check(history: History) -> CheckResult:
    finding = _costly_call(history) or _costly_upkeep(history)
    return finding or kept_if(exports_of(history), "nothing was exported")


def _costly_call(history: History) -> Finding | None:
    so_far = ExportsSoFar(history)
    latest_at: dict[tuple[int, str], int] = {}  # By client and interface.
    failed_at: dict[int, int] = {}  # By client. A test of the guard counts as a failure.
    for call in returned_calls_of(history):
        so_far.advance_to(call.last)
        if not call.question or call.question.challenge or call.answer.code != DONE:
            failed_at[call.node] = call.last
        if not call.question:
            continue
        interface = call.question.interface
        previous_at = latest_at.get((call.node, interface))
        latest_at[call.node, interface] = call.at
        since = call.at if previous_at is None else previous_at
        if max(so_far.changed_at, failed_at.get(call.node, -1)) >= since:
            continue
        if previous_at is None:
            exports = so_far.in_force(interface, call.at, call.last)
            guarded = any(export.offers[interface].grants for export in exports)
            kind, most = "a first", 8 if guarded else 6
        else:
            kind, most = "a later", 2
        if call.messages > most:
            text = f"{call} took {call.messages} messages, but {kind} call needs only {most}"
            return Finding(f"{text}. It sent {tally(call.sends)}", call.marks)
    return None


def _costly_upkeep(history: History) -> Finding | None:
    """Finds too many broadcasts, or more requests outside calls than the exports account for."""
    roles, exports = hosts.roles(history.nodes), len(exports_of(history))
    in_calls = {at for call in remote_calls_of(history) for at, _ in call.sends}
    broadcasts: Counter[tuple[int, int, str]] = Counter()
    others = []
    for at, send in history.peer_sends:
        if send.type in ("Locate", "Here"):
            broadcasts[send.node, send.to, send.type] += 1
            if broadcasts[send.node, send.to, send.type] > 2:
                return Finding(f"node {send.node} sent node {send.to} a third {send.type}", (at,))
        elif send.call >= 0 and not (roles.get(send.node) == "client" and at in in_calls):
            others.append((at, send))
    most = 2 * exports
    if len(others) <= most:
        return None
    first_too_many, _ = others[most]
    text = f"{plural(len(others), 'request')} belong to no call ({tally(others)})"
    limit = f"the limit for {plural(exports, 'Export')} is {most}"
    return Finding(f"{text}, but {limit}", (first_too_many,))


message_cost = when_calm(Property("message-cost", "", _check, at_end=True), _LIMIT)
