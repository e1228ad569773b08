"""The properties of remote objects."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from operator import attrgetter
from typing import Any, TypeVar

from partita.kit import Delivered, Finding, History, Sent, group_by, per_history
from partita.kit.evidence import CheckResults, decided_by
from partita.kit.text import brief, name_nodes
from partita.problems.rmi.object_calls import (
    NAMING_VERBS,
    ObjectCall,
    RemoteObject,
    object_calls_of,
)
from partita.problems.rmi.programs import UNBOUND_NAME
from partita.v1.rmi.rmi_pb2 import Bind, Found, Reply

R = TypeVar("R", Sent[Any], Delivered[Any])
_POSITION = attrgetter("at")


class _Messages:
    """The messages that bear out a call's result, indexed by what a check knows of them."""

    def __init__(self, history: History) -> None:
        registry = history.nodes[0]
        founds = (each for each in history.deliveries(Found) if each.sender == registry)
        binds = (each for each in history.deliveries(Bind) if each.sent.to == registry)
        self.replies_sent = group_by(history.sends(Reply), lambda sent: sent.message.total)
        self.replies_delivered = group_by(
            history.deliveries(Reply), lambda reply: (reply.sent.to, reply.message.total)
        )
        self.founds = group_by(founds, lambda found: found.sent.to)
        self.binds = group_by(binds, lambda bind: bind.message.name)


def _during(call: ObjectCall, records: Sequence[R]) -> Sequence[R]:
    """Returns the records that lie between the call's start and its return."""
    first = bisect(records, call.at, key=_POSITION)
    return records[first : bisect(records, call.last, key=_POSITION)]


def _holders(call: ObjectCall) -> str:
    return name_nodes(sorted(set(call.holders)))


def _naming_flaws(history: History, messages: _Messages) -> Iterator[tuple[ObjectCall, str]]:
    """Yields each Create, Move or Find that went wrong, with how."""
    calls = object_calls_of(history)
    keys: dict[RemoteObject, str] = {}
    owners: dict[str, RemoteObject] = {}
    for call in calls.all:
        if not call.returned_at:
            continue
        remote, error = call.remote, call.outcome.error
        if call.verb == "Find" and not error and calls.names[call.subject].written_at < 0:
            # A name that no call in this trace binds may have been bound before a load.
            never_bound = history.has_all_calls or call.subject == UNBOUND_NAME
            if never_bound and not calls.names[call.subject].writers:
                yield call, "returned no error, but no object has that name"
        elif remote and error and call.verb in NAMING_VERBS:
            yield call, f"failed with {brief(error)}"
        elif remote and call.verb == "Create":
            if not (binds := _during(call, messages.binds[call.subject])):
                yield call, "returned before its Bind had reached the registry"
                continue
            keys[remote] = key = binds[-1].message.reference.key
            if owners.setdefault(key, remote) is not remote:
                yield call, f"chose the key {brief(key)}, which {owners[key]} has too"
        elif remote and call.verb == "Find":
            if not (founds := _during(call, messages.founds[call.node])):
                yield call, "returned before a Found had come from the registry"
                continue
            told = founds[-1].message.reference
            if told.server not in call.holders or told.key != keys.get(remote, told.key):
                text = f"was told of {brief(told.key)} at node {told.server}"
                yield call, f"{text}, but it is {brief(keys.get(remote))} at {_holders(call)}"


def _check_totals(
    results: CheckResults, remote: RemoteObject, adds: list[ObjectCall], doubtful_at: float
) -> None:
    """Checks the totals that an object returned, whose order is that in which it took the calls.

    That holds because amounts are positive. From `doubtful_at` on, an unseen call may have added.
    """
    previous: ObjectCall | None = None
    last_begun: ObjectCall | None = None
    for call in sorted(adds, key=lambda call: call.outcome.total):
        given = call.outcome.total
        base = previous.outcome.total if previous else remote.first_total
        expected = base + call.amount
        if given != expected and not (given > expected and doubtful_at < call.until):
            text = f"{call} returned {given}, not {expected}. It adds to {remote}"
            marks, passed = call.marks, call.by_reference
            if previous:
                text += f" and was at {base} after {previous}"
                marks += previous.marks
                passed = passed or previous.by_reference
            results.find("references" if passed else "one-state", Finding(text, marks))
            return
        if last_begun and call.returned_before(last_begun.at):
            text = (
                f"{last_begun} returned {last_begun.outcome.total}, but {call} had returned "
                f"{given} before it began"
            )
            results.find("one-state", Finding(text, call.marks + last_begun.marks))
            return
        previous = call
        if last_begun is None or call.at > last_begun.at:
            last_begun = call


def _why_misplaced(call: ObjectCall, messages: _Messages) -> str | None:
    """Says why the call's total did not come from the server that had the object, if so."""
    total = call.outcome.total
    if not _during(call, messages.replies_delivered[call.node, total]):
        return f"returned {total}, but no Reply had brought that"
    senders = {sent.node for sent in _during(call, messages.replies_sent[total])}
    if senders.isdisjoint(call.holders):
        where = _holders(call)
        return f"returned {total}, but {call.target} was at {where}, which sent no such Reply"
    return None


@per_history
def _results(history: History) -> CheckResults:
    results, messages = CheckResults(), _Messages(history)
    for call, how in _naming_flaws(history, messages):
        results.find("naming", Finding(f"{call} {how}", call.marks))
    adds: defaultdict[RemoteObject, list[ObjectCall]] = defaultdict(list)
    doubtful_at = inf
    for call in object_calls_of(history).all:
        error = call.outcome.error
        if call.returned_at and call.remote and call.verb in ("Create", "Find"):
            results.tested.add("naming")
        if error and call.remote and (call.verb in ("add", "set_link") or call.target):
            text = f"{call} on {call.remote} failed with {brief(error)}"
            passed = call.by_reference or call.verb != "add"
            results.find("references" if passed else "one-state", Finding(text, call.marks))
        if call.adds and call.target and not error:
            adds[call.target].append(call)
            results.tested |= {"one-state", "location"}
            if call.by_reference:
                results.tested.add("references")
            if why := _why_misplaced(call, messages):
                results.find("location", Finding(f"{call} {why}", call.marks))
        elif call.adds:  # It may have taken effect.
            doubtful_at = min(doubtful_at, call.at)
    for remote, own in adds.items():
        _check_totals(results, remote, own, doubtful_at)
    return results


SAFETY = (
    decided_by(
        _results,
        "naming",
        "A `Create` binds its name to a key that no other object has. A `Find` asks the registry, "
        "which names the server that has the object now. It fails only for an unbound name.",
        "no Create or Find returned",
    ),
    decided_by(
        _results,
        "one-state",
        "Through whichever proxy, and however it moves, an object takes each `add` once, one at a "
        "time, between the call's start and its return.",
        "no `add` returned a total",
    ),
    decided_by(
        _results,
        "references",
        "A link, and a proxy that `get_link` gives, stand for the very object that was passed, and "
        "not for a copy.",
        "no call went through a reference that had been passed",
    ),
    decided_by(
        _results,
        "location",
        "Each total comes in a `Reply`, from the server that has the object.",
        "no `add` returned a total",
    ),
)
