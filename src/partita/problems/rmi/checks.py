"""The properties of remote objects."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from math import inf

from partita.kit import Finding, History, parse, per_history
from partita.kit.evidence import Rulings, decided_by
from partita.kit.text import brief, name_nodes
from partita.kit.trace import Deliver, Send
from partita.problems.rmi.heap import Call, Thing, heap_of
from partita.problems.rmi.programs import UNBOUND_NAME
from partita.v1.rmi.rmi_pb2 import Bind, Found, Reply

Flaws = Iterator[tuple[str, Finding]]
"""Each with the property that it breaks."""


class _Index:
    """Messages by some key, each list in the order of the trace."""

    def __init__(self) -> None:
        self._lists: defaultdict[object, list[tuple[int, Send]]] = defaultdict(list)

    def add(self, key: object, position: int, send: Send) -> None:
        self._lists[key].append((position, send))

    def during(self, key: object, call: Call) -> list[tuple[int, Send]]:
        pairs, ends = self._lists.get(key, []), (call.at, call.returned_at or call.at)
        first, last = (bisect(pairs, end, key=lambda pair: pair[0]) for end in ends)
        return pairs[first:last]


def _index(history: History) -> _Index:
    index, registry = _Index(), history.scenario.nodes[0]
    for position, event in history.merged(Send, Deliver):
        if isinstance(event, Send) and event.type == "Reply":
            index.add(("sent", parse(Reply, event.data).total), position, event)
        elif isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            if send.type == "Reply":
                index.add(("got", send.to, parse(Reply, send.data).total), position, send)
            elif send.type == "Found" and send.node == registry:
                index.add(("found", send.to), position, send)
            elif send.type == "Bind" and send.to == registry:
                index.add(("bound", parse(Bind, send.data).name), position, send)
    return index


def _marks(*calls: Call) -> tuple[int, ...]:
    return tuple(at for call in calls for at in (call.at, call.returned_at) if at is not None)


def _never_bound(history: History, name: str) -> bool:
    """A name that no call in this trace binds may have been bound before a load."""
    return history.has_all_calls or name == UNBOUND_NAME


def _naming_flaws(history: History, index: _Index) -> Iterator[tuple[Call, str]]:
    heap = heap_of(history)
    keys: dict[Thing, str] = {}
    owners: dict[str, Thing] = {}
    for call in filter(lambda call: call.returned_at, heap.calls):
        thing, error = call.thing, call.outcome.error
        if call.verb == "Find" and not error and heap.names[call.subject].written_at < 0:
            if not heap.names[call.subject].writers and _never_bound(history, call.subject):
                yield call, "returned no error, but no object has that name"
        elif thing and error and call.verb in ("Create", "Move", "Find"):
            yield call, f"failed with {brief(error)}"
        elif thing and call.verb == "Create":
            if not (binds := index.during(("bound", call.subject), call)):
                yield call, "returned before its Bind had reached the registry"
                continue
            keys[thing] = key = parse(Bind, binds[-1][1].data).reference.key
            if owners.setdefault(key, thing) is not thing:
                yield call, f"chose the key {brief(key)}, which {owners[key]} has too"
        elif thing and call.verb == "Find":
            if not (founds := index.during(("found", call.node), call)):
                yield call, "returned before a Found had come from the registry"
                continue
            told = parse(Found, founds[-1][1].data).reference
            if told.server not in call.holders or told.key != keys.get(thing, told.key):
                where = f"{brief(keys.get(thing))} at {name_nodes(sorted(set(call.holders)))}"
                yield (
                    call,
                    f"was told of {brief(told.key)} at node {told.server}, but it is {where}",
                )


def _wrong_total(thing: Thing, adds: list[Call], doubtful_at: float) -> Flaws:
    """Amounts are positive, so the totals give the order in which the object took the calls."""
    before: Call | None = None
    latest: Call | None = None
    for call in sorted(adds, key=lambda call: call.outcome.total):
        given, base = call.outcome.total, before.outcome.total if before else thing.total
        unseen = given > base + call.amount and doubtful_at < (call.returned_at or 0)
        if given != base + call.amount and not unseen:
            after = f" and was at {base} after {before}" if before else ""
            text = f"{call} returned {given}, not {base + call.amount}. It adds to {thing}{after}"
            both = [call, *filter(None, [before])]
            passed = any(each.by_reference for each in both)
            yield "references" if passed else "one-state", Finding(text, _marks(*both))
        elif latest and latest.at > (call.returned_at or 0):
            text = f"{latest} returned {latest.outcome.total}, but {call} had returned {given}"
            yield "one-state", Finding(f"{text} before it began", _marks(call, latest))
        before, latest = call, call if latest is None or call.at > latest.at else latest


def _misplaced(call: Call, index: _Index) -> str | None:
    total = call.outcome.total
    if not index.during(("got", call.node, total), call):
        return f"returned {total}, but no Reply had brought that"
    senders = {send.node for _, send in index.during(("sent", total), call)}
    if senders.isdisjoint(call.holders):
        where = name_nodes(sorted(set(call.holders)))
        return f"returned {total}, but {call.target} was at {where}, which sent no such Reply"
    return None


def _flaws(history: History) -> Flaws:
    index, calls = _index(history), heap_of(history).calls
    for call, why in _naming_flaws(history, index):
        yield "naming", Finding(f"{call} {why}", _marks(call))
    adds: defaultdict[Thing, list[Call]] = defaultdict(list)
    doubtful_at = inf
    for call in calls:
        if call.outcome.error and call.thing and call.verb not in ("Create", "Move", "Find"):
            text = f"{call} on {call.thing} failed with {brief(call.outcome.error)}"
            if call.verb in ("add", "set_link") or call.target:
                passed = call.by_reference or call.verb != "add"
                yield "references" if passed else "one-state", Finding(text, _marks(call))
        if call.adds and call.target and not call.outcome.error:
            adds[call.target].append(call)
            if flaw := _misplaced(call, index):
                yield "location", Finding(f"{call} {flaw}", _marks(call))
        elif call.adds:  # It may have taken effect.
            doubtful_at = min(doubtful_at, call.at)
    for thing, own in adds.items():
        yield from list(_wrong_total(thing, own, doubtful_at))[:1]


@per_history
def _rulings(history: History) -> Rulings:
    rulings = Rulings()
    for name, finding in _flaws(history):
        rulings.find(name, finding)
    for call in heap_of(history).calls:
        if call.returned_at and call.thing and call.verb in ("Create", "Find"):
            rulings.tested.add("naming")
        elif call.returned_at and call.adds and call.target and not call.outcome.error:
            rulings.tested |= {"one-state", "location"}
            if call.by_reference:
                rulings.tested.add("references")
    return rulings


SAFETY = (
    decided_by(
        _rulings,
        "naming",
        "A `Create` binds its name to a key that no other object has. A `Find` asks the registry, "
        "which names the server that has the object now. It fails only for an unbound name.",
        "no Create or Find returned",
    ),
    decided_by(
        _rulings,
        "one-state",
        "Through whichever proxy, and however it moves, an object takes each `add` once, one at a "
        "time, between the call's start and its return.",
        "no `add` returned a total",
    ),
    decided_by(
        _rulings,
        "references",
        "A link, and a proxy that `get_link` gives, stand for the very object that was passed, and "
        "not for a copy.",
        "no call went through a reference that had been passed",
    ),
    decided_by(
        _rulings,
        "location",
        "Each total comes in a `Reply`, from the server that has the object.",
        "no `add` returned a total",
    ),
)
