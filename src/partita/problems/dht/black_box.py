"""Properties for a DHT with a protocol of its own, which need not be a Chord or report anything.

Nobody sees its tables. So after each change of members the clients ask a fixed list of questions
until all are answered rightly, and the properties read the latest answers.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Property,
    calls_return,
    dispatch,
    first_finding,
    per_history,
)
from partita.kit.evidence import CheckResults, decided_by
from partita.kit.text import name_nodes, quoted
from partita.problems.dht.calls import (
    KEY_RPCS,
    MEMBERSHIP_RPCS,
    DhtCall,
    Ended,
    describe,
    ends_of,
    finding_about,
    has_joined,
    judge_join,
    stale_get,
)
from partita.problems.dht.circle import Circle
from partita.problems.dht.config import config_of
from partita.problems.dht.ring import Departures
from partita.problems.dht.settings import founders
from partita.v1.dht.dht_pb2 import Value

_MOST_ASKED = 16
"""Of a larger ring, only so many members are asked."""


class Question(NamedTuple):
    """A Lookup or Get at one node, whose latest answer counts."""

    node: int
    rpc: str
    key: int


class _Start(NamedTuple):
    """How the ring stood when a call began."""

    changes: int
    steady: bool
    version: int | None
    """The highest version of its key whose Put had returned."""


class ClientView:
    """The members, the items and the latest answers, as the calls and faults of a run give them."""

    def __init__(self, history: History) -> None:
        self.circle = Circle(config_of(history.scenario), founders(history.scenario))
        self.results = CheckResults()
        self._moving: set[int] = set()
        """The nodes with an open Join or Leave."""
        self.changed_s = 0.0
        """When the members last changed, or a Put last returned."""
        self.answers: dict[Question, Finding | None] = {}
        """What was wrong with the latest answer to each, of those asked since that change."""
        self._from_boot = history.from_boot
        self._departures = Departures(self.circle)
        self._changes = 0
        self._split = False
        self._steady = not history.from_boot
        self._stored: dict[int, int] = {}
        """By key, the highest version whose Put has returned."""
        self._items_put: set[tuple[int, int, str]] = set()
        self._starts: dict[DhtCall, _Start] = {}
        dispatch(
            (history.calls(*KEY_RPCS, *MEMBERSHIP_RPCS), self._on_call),
            (ends_of(history), self._on_end),
            (history.faults(), self._on_fault),
        )

    def excuse(self, rpc: str) -> str | None:
        """Says why the answers to this rpc need not become right, if so."""
        if self._split:
            return "nodes were cut off or paused, so the ring may have split"
        if self._departures.items_at_risk if rpc == "Get" else self._departures.ring_at_risk:
            return "too many neighbours may have gone at once"
        return None

    def questions(self, rpc: str) -> Iterator[Question]:
        """Yields a Lookup of each member at each member, or a Get of each item at two members."""
        members = self.circle.members
        if not members or self.excuse(rpc):
            return
        if rpc == "Lookup":
            asked = members[:: ceil(len(members) / _MOST_ASKED)]
            yield from (Question(node, rpc, key) for node in asked for key in asked)
            return
        for index, key in enumerate(self._stored):
            for node in sorted({self.circle.owner(key), members[index % len(members)]}):
                yield Question(node, rpc, key)

    def open_questions(self) -> list[Question]:
        """Returns the questions with no answer since the last change, or with a wrong one."""
        questions = [*self.questions("Lookup"), *self.questions("Get")]
        return [each for each in questions if each not in self.answers or self.answers[each]]

    def _on_change(self, time_s: float) -> None:
        self._changes += 1
        self._steady = False
        self.changed_s = time_s
        self.answers.clear()

    def _on_fault(self, fault: Injected) -> None:
        if fault.kind in ("partition", "cut", "pause"):
            self._split = True
            self._on_change(fault.time)
        elif fault.kind == "crash" and (fault.node in self.circle or fault.node in self._moving):
            self._departures.add(fault.node, crashed=True)
            self.circle.discard(fault.node)
            self._on_change(fault.time)

    def _on_call(self, call: DhtCall) -> None:
        if call.rpc in MEMBERSHIP_RPCS:
            self._moving.add(call.node)
            self._on_change(call.time)
        if call.rpc == "Leave" and call.node in self.circle:
            self._departures.add(call.node, crashed=False)
            self.circle.discard(call.node)
        elif call.rpc == "Put":
            self._items_put.add((call.request.key, call.request.version, call.request.value))
        version = self._stored.get(call.request.key) if call.rpc == "Get" else None
        self._starts[call] = _Start(self._changes, self._steady, version)

    def _on_end(self, end: Ended) -> None:
        call = end.call
        if not (start := self._starts.pop(call, None)):
            return
        if call.rpc in MEMBERSHIP_RPCS:
            self._moving.discard(call.node)
            self._on_change(end.time)
        if call.response is None:
            return
        if call.rpc == "Join":
            judge_join(self.results, call, self.circle, excused=bool(self.excuse("Lookup")))
            if has_joined(call) and call.node not in self.circle:
                self.circle.add(call.node)
        elif call.rpc == "Get":
            self._judge_item(call, call.response)
        elif call.rpc == "Put":
            self._store(call.request.key, call.request.version, end.time)
        undisturbed = start.changes == self._changes and not self._moving
        if call.rpc not in KEY_RPCS or not undisturbed or call.node not in self.circle:
            return
        if call.rpc != "Get":
            self._note_answer(call, start, "owner", self._wrong_owner(call, call.response.owner))
        elif start.version is not None:
            why = f"the Put of version {start.version} had returned"
            flaw = stale_get(call, call.response, start.version, why)
            self._note_answer(call, start, "get", flaw)

    def _store(self, key: int, version: int, time_s: float) -> None:
        self._stored[key] = max(version, self._stored.get(key, 0))
        self.changed_s = time_s
        for node in self.circle.members:
            self.answers.pop(Question(node, "Get", key), None)

    def _judge_item(self, call: DhtCall, value: Value) -> None:
        known = (call.request.key, value.version, value.value) in self._items_put
        if value.found and (known or self._from_boot):
            self.results.tested.add("integrity")
            if not known:
                what = f"{quoted(value.value)} as version {value.version}"
                text = f"{describe(call)} returned {what}, which no client has put"
                self.results.find("integrity", finding_about(call, text))

    def _note_answer(self, call: DhtCall, start: _Start, name: str, flaw: Finding | None) -> None:
        """Keeps an answer's flaw. On a steady ring, it breaks the property with this name."""
        self.answers[Question(call.node, call.rpc, call.request.key)] = flaw
        if start.steady:
            self.results.tested.add(name)
            if flaw:
                self.results.find(name, flaw)
        elif not (self._steady or self._changes) and len(self.circle.members) <= _MOST_ASKED:
            self._steady = not self.open_questions()

    def _wrong_owner(self, call: DhtCall, said: int) -> Finding | None:
        circle = self.circle
        if said == (owner := circle.owner(call.request.key)):
            return None
        return finding_about(
            call,
            f"{describe(call)} named node {said} as the owner, but of {name_nodes(circle.members)} "
            f"on a circle of {circle.size:,}, the first from the key on is node {owner}",
        )


view_of = per_history(ClientView)


def _in_the_end(name: str, meaning: str, rpc: str) -> Property:
    """Returns the property that the latest answers to this rpc are right."""

    def check(history: History) -> CheckResult:
        view = view_of(history)
        if excuse := view.excuse(rpc):
            return NotJudged(excuse)
        answers = [view.answers[each] for each in view.questions(rpc) if each in view.answers]
        if not answers:
            return NotJudged(f"no {rpc} was answered after the last change")
        if not (flaw := first_finding(answers)):
            return None
        waited_s = history.events[flaw.events[0]].time - view.changed_s
        return replace(flaw, message=f"{waited_s:.0f}s after the last change, {flaw.message}")

    return Property(name, meaning, check, at_end=True)


def _during_the_run(name: str, meaning: str, reason: str) -> Property:
    return decided_by(lambda history: view_of(history).results, name, meaning, reason)


_STEADY = "From when the founders have all named each other until a node comes or goes"
_UNLESS = "unless too many neighbours have gone"

PROPERTIES = (
    _during_the_run(
        "integrity", "Get returns only items that a client has put.", "no Get found any"
    ),
    replace(
        _during_the_run(
            "owner",
            f"{_STEADY}, Lookup and Put name the first member from the key on.",
            "no Lookup or Put returned on a steady ring",
        ),
        from_boot=True,
    ),
    _during_the_run(
        "get",
        f"{_STEADY}, Get finds the version of the last Put that had returned, or a later one.",
        "no Get of a stored item returned on a steady ring",
    ),
    _in_the_end("durability", f"In the end, Get finds each item that was put, {_UNLESS}.", "Get"),
    _during_the_run("join", "Join gives up only if its contact has gone.", "nobody joined"),
    calls_return("liveness", "Every call at a live node returns.").needing(
        lambda history: view_of(history).excuse("Lookup")
    ),
    _in_the_end("ring", f"In the end, every member names the right owners, {_UNLESS}.", "Lookup"),
)
