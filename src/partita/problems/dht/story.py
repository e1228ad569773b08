"""Follows a run once, and keeps the first thing that went wrong of each kind."""

from dataclasses import dataclass

from partita.kit import Finding, History, parse, per_history
from partita.kit.evidence import Rulings
from partita.kit.text import name_nodes
from partita.kit.trace import Abort, Event, Inject, Invoke, Report, Return
from partita.problems.dht.calls import Call, calls_of
from partita.problems.dht.ring import Ring, standing_ring
from partita.problems.dht.routes import wrong_way
from partita.problems.dht.terms import terms_of
from partita.problems.dht.workload import standing_value
from partita.v1.dht.dht_pb2 import Contact, Entry, Held, Joined, Owner, Value


@dataclass(frozen=True, slots=True)
class _Start:
    spell: int | None
    """The steady spell in which a call began, if it did."""
    version: int | None
    """The version of its key that was stored and in place by then, if any."""


class Story:
    def __init__(self, history: History) -> None:
        self._from_boot = history.from_boot
        self.ring = _ring_at_start(history)
        self.rulings = Rulings()
        self.last_table: dict[int, int] = {}
        self.last_held: dict[int, int] = {}
        """Positions of reports, by node and by key."""
        self.found: set[int] = set()
        """The calls of Get that returned an item which had been put."""
        self.healing_s: float | None = None
        """From the last node's coming or going until every table was right."""
        self._calls, self._starts = calls_of(history), dict[int, _Start]()
        self._values: set[tuple[int, int, str]] = set()
        self._own_keys: set[int] = set()
        """Those that the workload has put. Earlier loads may have, too."""
        self._spell, self._moved_s = 0, 0.0
        self.ring.on_loss = self._lose
        for self._at, self._event in history.merged(Invoke, Return, Abort, Report, Inject):
            self._follow(self._event)
            if not self._is_steady():
                self._spell, self.healing_s = self._spell + 1, None
            elif self.healing_s is None and not self.ring.untouched:
                self.healing_s = self._event.time - self._moved_s
        for number, start in self._starts.items():  # A lookup that never ends has gone astray.
            self._judge_route(self._calls[number], start)
        if history.end:
            self.ring.note(history.end.time)

    def _is_steady(self) -> bool:
        """A ring that nothing has happened to has no excuse, whatever its nodes report."""
        return self.ring.untouched or (not self.ring.split and self.ring.is_steady())

    def _find(self, name: str, message: str, *earlier: int) -> None:
        self.rulings.find(name, Finding(message, (*earlier, self._at)))

    def _follow(self, event: Event) -> None:
        if isinstance(event, Report):
            self._hear(event)
        elif isinstance(event, Inject):
            self._moved_s = event.time if event.fault.kind == "crash" else self._moved_s
            self.ring.suffer(event.fault, event.time)
        elif isinstance(event, Invoke):
            self._begin(self._calls[event.call])
        elif isinstance(event, Return | Abort) and (start := self._starts.pop(event.call, None)):
            self._end(self._calls[event.call], start)

    def _hear(self, report: Report) -> None:
        if report.type == "Table":
            self.last_table[report.node] = self._at
        elif report.type == "Held":
            held = parse(Held, report.data)
            for item in held.items:
                self._vouch(f"node {report.node} holds", item.key, item.version, item.value)
            keys = [*held.dropped, *(item.key for item in held.items)]
            self.last_held |= dict.fromkeys(keys, self._at)
        self.ring.hear(report)

    def _vouch(self, who: str, key: int, version: int, value: str) -> bool:
        known = (key, version, value) in self._values
        if not (known or self._from_boot):
            if key not in self._own_keys:
                return False  # It may be from before this load.
            known = value == standing_value(key, version)
        self.rulings.tested.add("integrity")
        if not known:
            what = f"{value[:40]!r} as version {version} of key {key}"
            self._find("integrity", f"{who} {what}, which no client has put")
        return known

    def _begin(self, call: Call) -> None:
        ring, invoke = self.ring, call.invoke
        ring.stir(invoke.time)
        if ring.split:
            ring.note(invoke.time)
        if invoke.rpc in ("Join", "Leave"):
            self._moved_s = invoke.time
            ring.begin(invoke.node, invoke.rpc, invoke.time)
        elif invoke.rpc not in ("Lookup", "Put", "Get") or invoke.node not in ring.circle:
            return
        if invoke.rpc == "Put":
            entry = parse(Entry, invoke.data)
            self._values.add((entry.key, entry.version, entry.value))
            if entry.ticket:
                self._own_keys.add(entry.key)
            ring.open_puts += 1
        version = ring.stored.get(call.key) if ring.is_placed(call.key) else None
        self._starts[invoke.call] = _Start(self._spell if self._is_steady() else None, version)

    def _end(self, call: Call, start: _Start) -> None:
        ring, invoke, time_s = self.ring, call.invoke, self._event.time
        ring.stir(time_s)
        ring.open_puts -= invoke.rpc == "Put"
        if invoke.rpc in ("Join", "Leave"):
            self._end_move(call, time_s)
        elif call.response is not None:
            steady = self._stayed_steady(call, start)
            self._judge_route(call, start)
            if invoke.rpc == "Get":
                self._end_get(call, start.version if steady else None)
            elif steady:
                self._judge_owner(call)
            if invoke.rpc == "Put":
                self._end_put(call, steady=steady)
        ring.note(time_s)

    def _stayed_steady(self, call: Call, start: _Start) -> bool:
        return start.spell == self._spell and call.invoke.node in self.ring.circle

    def _judge_route(self, call: Call, start: _Start) -> None:
        if call.ticket and self._stayed_steady(call, start):
            self.rulings.tested.add("routing")
            if finding := wrong_way(self.ring.circle, call):
                self.rulings.find("routing", finding)

    def _end_move(self, call: Call, time_s: float) -> None:
        node, joins = call.invoke.node, call.invoke.rpc == "Join"
        joined, contact = joins and call.answer(Joined).ok, parse(Contact, call.invoke.data).contact
        if joined:
            self.rulings.tested.add("join")
        if joins and call.response is not None and not joined and contact in self.ring.circle:
            message = (
                f"Join at node {node} gave up, though its contact, node {contact}, is a member"
            )
            if not (self.ring.split or self.ring.losses.ring_at_risk):
                self._find("join", message, call.at)
        self.ring.end(node, time_s, joined=joined)

    def _judge_owner(self, call: Call) -> None:
        circle, said = self.ring.circle, call.answer(Owner).owner
        self.rulings.tested.add("owner")
        if said != (owner := circle.owner(call.key)):
            arc = f"({circle.predecessor(owner)}, {owner}] on a circle of {circle.size:,}"
            message = f"{call} named node {said} as the owner, but the key lies in {arc}"
            self._find("owner", message, call.at)

    def _end_get(self, call: Call, least: int | None) -> None:
        value = call.answer(Value)
        if value.found and self._vouch(f"{call} returned", call.key, value.version, value.value):
            self.found.add(call.invoke.call)
        if least is None:
            return
        if call.invoke.call in self.found:
            self.rulings.tested.add("get")
        if not (value.found and value.version >= least):
            got = f"version {value.version}" if value.found else "nothing"
            holders = name_nodes(self.ring.circle.holders(call.key))
            self._find("get", f"{call} found {got}, though {holders} had version {least}", call.at)

    def _end_put(self, call: Call, *, steady: bool) -> None:
        ring, version = self.ring, parse(Entry, call.invoke.data).version
        copies = ring.copies[call.key]
        self.rulings.tested.add("no-loss")
        if not self._may_lose_items():
            self.rulings.tested.add("durability")
        if steady:
            self.rulings.tested.add("replication")
        if steady and (
            lacking := [n for n in ring.circle.holders(call.key) if copies.get(n, -1) < version]
        ):
            message = f"{call} returned before {name_nodes(lacking)} had reported the item as Held"
            self._find("replication", message, call.at)
        ring.store(call.key, version)

    def _lose(self, key: int, version: int) -> None:
        event = self._event
        if isinstance(event, Inject):
            cause = f"node {event.fault.node} crashed with the last copy"
        elif isinstance(event, Report):
            older = self.ring.copies[key].get(event.node)
            did = "dropped" if older is None else f"took version {older} in place of"
            cause = f"node {event.node} {did} the last copy"
        elif isinstance(event, Return) and event.rpc != "Put":
            cause = f"{event.rpc} returned at node {event.node}, which had the last copy"
        else:
            cause = "no live node had reported it as Held"
        message = f"version {version} of key {key} is lost, though its Put had returned: {cause}"
        self._find("no-loss", message)
        if not self._may_lose_items():
            self._find("durability", message)

    def _may_lose_items(self) -> bool:
        return self.ring.split or self.ring.losses.items_at_risk


def _ring_at_start(history: History) -> Ring:
    """A run installs its founders. A load begins with the latest Table of each node."""
    scenario = history.scenario
    if history.from_boot:
        installed = {event.node for _, event in history.all(Invoke) if event.rpc == "Install"}
        return Ring(terms_of(scenario), installed & set(scenario.nodes))
    return standing_ring(scenario, history.reports_before)


story_of = per_history(Story)
