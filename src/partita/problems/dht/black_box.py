"""What the clients' calls alone show of a DHT, which need not be a Chord and reports nothing.

Nobody sees its tables. So after each change of members the clients ask a fixed list of questions
until all are answered rightly, and the properties read the latest answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Fault,
    Finding,
    History,
    NotJudged,
    Property,
    calls_return,
    parse,
    per_history,
)
from partita.kit.evidence import Rulings, decided_by
from partita.kit.text import name_nodes
from partita.kit.trace import Abort, Inject, Invoke, Return
from partita.problems.dht.calls import Call, calls_of
from partita.problems.dht.circle import Circle
from partita.problems.dht.ring import Losses
from partita.problems.dht.terms import terms_of
from partita.problems.dht.workload import founders
from partita.v1.dht.dht_pb2 import Contact, Entry, Joined, Owner, Value

_MOST_ASKED = 16
"""Of a larger ring, only so many members are asked."""


class Question(NamedTuple):
    node: int
    rpc: str
    key: int


@dataclass(frozen=True, slots=True)
class _Start:
    changes: int
    steady: bool
    version: int | None
    """The highest version of its key whose Put had returned."""


class Observed:
    """The members, the items and the latest answers, as the calls and faults of a run give them."""

    def __init__(self, history: History) -> None:
        self.circle = Circle(terms_of(history.scenario), founders(history.scenario))
        self.rulings = Rulings()
        self.moving: set[int] = set()
        """The nodes with an open Join or Leave."""
        self.changed_s = 0.0
        """When the members last changed, or a Put last returned."""
        self.answers: dict[Question, Finding | None] = {}
        """What was wrong with the latest answer to each, of those asked since that change."""
        self._from_boot, self._losses = history.from_boot, Losses(self.circle)
        self._changes, self._split = 0, False
        self._steady = not history.from_boot
        self._stored: dict[int, int] = {}
        self._values: set[tuple[int, int, str]] = set()
        calls, starts = calls_of(history), dict[int, _Start]()
        for _, event in history.merged(Invoke, Return, Abort, Inject):
            if isinstance(event, Inject):
                self._suffer(event.fault, event.time)
            elif isinstance(event, Invoke):
                starts[event.call] = self._begin(calls[event.call])
            elif isinstance(event, Return | Abort) and event.call in starts:
                self._end(calls[event.call], starts.pop(event.call), event.time)

    def excuse(self, rpc: str) -> str | None:
        """Why the answers to this rpc need not become right, if so."""
        if self._split:
            return "nodes were cut off or paused, so the ring may have split"
        if self._losses.items_at_risk if rpc == "Get" else self._losses.ring_at_risk:
            return "too many neighbours may have gone at once"
        return None

    def questions(self, rpc: str) -> Iterator[Question]:
        """Each member looks up each member's id. Each item is read at its owner and at one more."""
        members = self.circle.members
        if not members or self.excuse(rpc):
            return
        if rpc == "Lookup":
            asked = members[:: -(-len(members) // _MOST_ASKED)]
            yield from (Question(node, rpc, key) for node in asked for key in asked)
            return
        for index, key in enumerate(self._stored):
            for node in sorted({self.circle.owner(key), members[index % len(members)]}):
                yield Question(node, rpc, key)

    def open_questions(self) -> list[Question]:
        """Those with no answer since the last change, or with a wrong one."""
        questions = [*self.questions("Lookup"), *self.questions("Get")]
        return [each for each in questions if each not in self.answers or self.answers[each]]

    def _change(self, time_s: float) -> None:
        self._changes += 1
        self._steady, self.changed_s = False, time_s
        self.answers.clear()

    def _suffer(self, fault: Fault, time_s: float) -> None:
        node = fault.node or 0
        if fault.kind in ("partition", "cut", "pause"):
            self._split = True
            self._change(time_s)
        elif fault.kind == "crash" and (node in self.circle or node in self.moving):
            self._losses.add(node, crashed=True)
            self.circle.discard(node)
            self._change(time_s)

    def _begin(self, call: Call) -> _Start:
        invoke = call.invoke
        if invoke.rpc in ("Join", "Leave"):
            self.moving.add(invoke.node)
            self._change(invoke.time)
        if invoke.rpc == "Leave" and invoke.node in self.circle:
            self._losses.add(invoke.node, crashed=False)
            self.circle.discard(invoke.node)
        elif invoke.rpc == "Put":
            entry = parse(Entry, invoke.data)
            self._values.add((entry.key, entry.version, entry.value))
        return _Start(self._changes, self._steady, self._stored.get(call.key))

    def _end(self, call: Call, start: _Start, time_s: float) -> None:
        node, rpc = call.invoke.node, call.invoke.rpc
        if rpc in ("Join", "Leave"):
            self.moving.discard(node)
            self._change(time_s)
        if call.response is None:
            return
        if rpc == "Join":
            self._end_join(call)
        elif rpc == "Get":
            self._vouch(call)
        elif rpc == "Put":
            self._store(call, time_s)
        undisturbed = start.changes == self._changes and not self.moving
        if rpc in ("Lookup", "Put", "Get") and undisturbed and node in self.circle:
            self._judge_answer(call, start)

    def _end_join(self, call: Call) -> None:
        node, contact = call.invoke.node, parse(Contact, call.invoke.data).contact
        if call.answer(Joined).ok:
            self.rulings.tested.add("join")
            if node not in self.circle:
                self.circle.add(node)
        elif contact in self.circle and not self.excuse("Lookup"):
            text = f"Join at node {node} gave up, though its contact, node {contact}, is a member"
            self.rulings.find("join", _about(call, text))

    def _store(self, call: Call, time_s: float) -> None:
        version = parse(Entry, call.invoke.data).version
        self._stored[call.key] = max(version, self._stored.get(call.key, 0))
        self.changed_s = time_s
        for node in self.circle.members:
            self.answers.pop(Question(node, "Get", call.key), None)

    def _vouch(self, call: Call) -> None:
        value = call.answer(Value)
        known = (call.key, value.version, value.value) in self._values
        if value.found and (known or self._from_boot):
            self.rulings.tested.add("integrity")
            if not known:
                what = f"{value.value[:40]!r} as version {value.version}"
                text = f"{call} returned {what}, which no client has put"
                self.rulings.find("integrity", _about(call, text))

    def _judge_answer(self, call: Call, start: _Start) -> None:
        rpc = call.invoke.rpc
        if rpc == "Get" and start.version is None:
            return
        name = "get" if rpc == "Get" else "owner"
        flaw = _stale(call, start.version or 0) if rpc == "Get" else self._wrong_owner(call)
        self.answers[Question(call.invoke.node, rpc, call.key)] = flaw
        if start.steady:
            self.rulings.tested.add(name)
            if flaw:
                self.rulings.find(name, flaw)
        elif not (self._steady or self._changes) and len(self.circle.members) <= _MOST_ASKED:
            self._steady = not self.open_questions()

    def _wrong_owner(self, call: Call) -> Finding | None:
        circle, said = self.circle, call.answer(Owner).owner
        if said == (owner := circle.owner(call.key)):
            return None
        return _about(
            call,
            f"{call} named node {said} as the owner, but of {name_nodes(circle.members)} on a "
            f"circle of {circle.size:,}, the first from the key on is node {owner}",
        )


def _stale(call: Call, version: int) -> Finding | None:
    value = call.answer(Value)
    if value.found and value.version >= version:
        return None
    got = f"version {value.version}" if value.found else "nothing"
    return _about(call, f"{call} found {got}, though the Put of version {version} had returned")


def _about(call: Call, message: str) -> Finding:
    return Finding(message, (call.at, call.ended_at or call.at))


observed = per_history(Observed)


def _in_the_end(name: str, meaning: str, rpc: str) -> Property:
    def check(history: History) -> CheckResult:
        ring = observed(history)
        if excuse := ring.excuse(rpc):
            return NotJudged(excuse)
        answers = [ring.answers[each] for each in ring.questions(rpc) if each in ring.answers]
        if not answers:
            return NotJudged(f"no {rpc} was answered after the last change")
        if not (flaw := next(filter(None, answers), None)):
            return None
        waited_s = history.events[flaw.events[0]].time - ring.changed_s
        return replace(flaw, message=f"{waited_s:.0f}s after the last change, {flaw.message}")

    return Property(name, meaning, check, at_end=True)


def _on_the_way(name: str, meaning: str, reason: str) -> Property:
    return decided_by(lambda history: observed(history).rulings, name, meaning, reason)


_STEADY = "From when the founders have all named each other until a node comes or goes"
_UNLESS = "unless too many neighbours have gone"

PROMISES = (
    _on_the_way("integrity", "Get returns only items that a client has put.", "no Get found any"),
    replace(
        _on_the_way(
            "owner",
            f"{_STEADY}, Lookup and Put name the first member from the key on.",
            "no Lookup or Put returned on a steady ring",
        ),
        from_boot=True,
    ),
    _on_the_way(
        "get",
        f"{_STEADY}, Get finds the version of the last Put that had returned, or a later one.",
        "no Get of a stored item returned on a steady ring",
    ),
    _in_the_end("durability", f"In the end, Get finds each item that was put, {_UNLESS}.", "Get"),
    _on_the_way("join", "Join gives up only if its contact has gone.", "nobody joined"),
    calls_return("liveness", "Every call at a live node returns.").needing(
        lambda history: observed(history).excuse("Lookup")
    ),
    _in_the_end("ring", f"In the end, every member names the right owners, {_UNLESS}.", "Lookup"),
)
