"""Follows a run of Chord once, and keeps the first mistake against each property."""

from typing import NamedTuple

from partita.kit import Call, Finding, History, Injected, Reported, in_order, per_history
from partita.kit.evidence import CheckResults
from partita.kit.text import name_nodes, quoted
from partita.problems.dht.calls import (
    KEY_RPCS,
    MEMBERSHIP_RPCS,
    DhtCall,
    Ended,
    describe,
    ends_of,
    has_joined,
    judge_join,
    stale_get,
    traffic_of,
)
from partita.problems.dht.config import config_of
from partita.problems.dht.ring import Ring, standing_ring
from partita.problems.dht.routes import wrong_route
from partita.problems.dht.settings import standing_value
from partita.v1.dht.dht_pb2 import Held, Table, Value

_Event = DhtCall | Ended | Reported[Table | Held] | Injected


class _Start(NamedTuple):
    """How the ring stood when a call began."""

    steady_period: int | None
    """The number of the steady period, if the ring was steady."""
    version: int | None
    """The version of its key that was stored and in place, if any."""


class RingChecker:
    """Replays the trace on a `Ring`, and judges the calls that began and ended on a steady one."""

    def __init__(self, history: History) -> None:
        self.ring = _ring_at_start(history)
        self.results = CheckResults()
        self.last_table_at: dict[int, int] = {}
        """By node."""
        self.last_held_at: dict[int, int] = {}
        """By key."""
        self.successful_gets: set[DhtCall] = set()
        """Those that returned an item which had been put."""
        self.healing_s: float | None = None
        """From the last node's coming or going until every table was right."""
        self._from_boot, self._traffic = history.from_boot, traffic_of(history)
        self._starts: dict[DhtCall, _Start] = {}
        self._items_put: set[tuple[int, int, str]] = set()
        self._own_keys: set[int] = set()
        """Those that the workload has put. Earlier loads may have, too."""
        self._steady_period = 0
        self._members_changed_s = 0.0
        self.ring.on_loss = self._on_loss
        events: list[_Event] = in_order(
            history.calls(),
            ends_of(history),
            history.reports(Table),
            history.reports(Held),
            history.faults(),
        )
        for event in events:
            self._event = event
            self._follow(event)
            if not self._is_steady():
                self._steady_period += 1
                self.healing_s = None
            elif self.healing_s is None and not self.ring.untouched:
                self.healing_s = event.time - self._members_changed_s
        for call, start in self._starts.items():  # A lookup that never ends has gone astray.
            self._judge_route(call, start)
        if history.end:
            self.ring.refresh(history.end.time)

    def _is_steady(self) -> bool:
        """Returns True also for a ring that nothing has happened to, whatever its nodes report."""
        return self.ring.untouched or (not self.ring.split and self.ring.is_steady())

    def _find(self, name: str, text: str, *earlier: int) -> None:
        self.results.find(name, Finding(text, (*earlier, self._event.at)))

    def _follow(self, event: _Event) -> None:
        if isinstance(event, Reported):
            self._on_report(event)
        elif isinstance(event, Injected):
            if event.kind == "crash":
                self._members_changed_s = event.time
            self.ring.on_fault(event.fault, event.time)
        elif isinstance(event, Call):
            self._on_call(event)
        elif start := self._starts.pop(event.call, None):
            self._on_end(event.call, start, event.time)

    def _on_report(self, report: Reported[Table | Held]) -> None:
        node, message = report.node, report.message
        if isinstance(message, Table):
            self.last_table_at[node] = report.at
        else:
            for item in message.items:
                self._check_item(f"node {node} holds", item.key, item.version, item.value)
            keys = [*message.dropped, *(item.key for item in message.items)]
            self.last_held_at |= dict.fromkeys(keys, report.at)
        self.ring.on_message(node, message, report.time)

    def _check_item(self, who: str, key: int, version: int, value: str) -> bool:
        """Returns True if a client has put this item. If surely none has, that is a finding."""
        known = (key, version, value) in self._items_put
        if not (known or self._from_boot):
            if key not in self._own_keys:
                return False  # It may be from before this load.
            known = value == standing_value(key, version)
        self.results.tested.add("integrity")
        if not known:
            what = f"{quoted(value)} as version {version} of key {key}"
            self._find("integrity", f"{who} {what}, which no client has put")
        return known

    def _on_call(self, call: DhtCall) -> None:
        ring, request, version = self.ring, call.request, None
        ring.note_activity(call.time)
        if ring.split:
            ring.refresh(call.time)
        if call.rpc in MEMBERSHIP_RPCS:
            self._members_changed_s = call.time
            ring.begin_move(call.node, call.rpc, call.time)
        elif call.rpc in KEY_RPCS and call.node in ring.circle:
            if call.rpc == "Put":
                self._items_put.add((request.key, request.version, request.value))
                if request.ticket:
                    self._own_keys.add(request.key)
                ring.open_puts += 1
            if ring.is_at_all_holders(request.key):
                version = ring.stored.get(request.key)
        else:
            return
        self._starts[call] = _Start(self._steady_period if self._is_steady() else None, version)

    def _on_end(self, call: DhtCall, start: _Start, time_s: float) -> None:
        ring = self.ring
        ring.note_activity(time_s)
        if call.rpc == "Put":
            ring.open_puts -= 1
        if call.rpc in MEMBERSHIP_RPCS:
            if call.rpc == "Join" and call.returned:
                excused = ring.split or ring.departures.ring_at_risk
                judge_join(self.results, call, ring.circle, excused=excused)
            ring.end_move(call.node, time_s, joined=has_joined(call))
        elif call.response is not None:
            steady = self._stayed_steady(call, start)
            self._judge_route(call, start)
            if call.rpc == "Get":
                self._judge_get(call, call.response, start.version if steady else None)
            elif steady:
                self._judge_owner(call, call.response.owner)
            if call.rpc == "Put":
                self._judge_put(call, steady=steady)
                ring.store(call.request.key, call.request.version)
        ring.refresh(time_s)

    def _stayed_steady(self, call: DhtCall, start: _Start) -> bool:
        return start.steady_period == self._steady_period and call.node in self.ring.circle

    def _judge_route(self, call: DhtCall, start: _Start) -> None:
        if call.rpc in KEY_RPCS and call.request.ticket and self._stayed_steady(call, start):
            self.results.tested.add("routing")
            if finding := wrong_route(self.ring.circle, call, self._traffic[call]):
                self.results.find("routing", finding)

    def _judge_owner(self, call: DhtCall, said: int) -> None:
        circle = self.ring.circle
        self.results.tested.add("owner")
        if said != (owner := circle.owner(call.request.key)):
            arc = f"({circle.predecessor(owner)}, {owner}] on a circle of {circle.size:,}"
            text = f"{describe(call)} named node {said} as the owner, but the key lies in {arc}"
            self._find("owner", text, call.at)

    def _judge_get(self, call: DhtCall, value: Value, least_version: int | None) -> None:
        key, who = call.request.key, f"{describe(call)} returned"
        if value.found and self._check_item(who, key, value.version, value.value):
            self.successful_gets.add(call)
        if least_version is None:
            return
        if call in self.successful_gets:
            self.results.tested.add("get")
        why = f"{name_nodes(self.ring.circle.holders(key))} had version {least_version}"
        if finding := stale_get(call, value, least_version, why):
            self.results.find("get", finding)

    def _judge_put(self, call: DhtCall, *, steady: bool) -> None:
        self.results.tested.add("no-loss")
        if not self._may_lose_items():
            self.results.tested.add("durability")
        if steady:
            self.results.tested.add("replication")
            if lacking := self.ring.holders_without(call.request.key, call.request.version):
                text = f"returned before {name_nodes(lacking)} had reported the item as Held"
                self._find("replication", f"{describe(call)} {text}", call.at)

    def _on_loss(self, key: int, version: int) -> None:
        event = self._event
        if isinstance(event, Injected):
            cause = f"node {event.node} crashed with the last copy"
        elif isinstance(event, Reported):
            older = self.ring.copies[key].get(event.node)
            did = "dropped" if older is None else f"took version {older} in place of"
            cause = f"node {event.node} {did} the last copy"
        elif isinstance(event, Ended) and event.call.returned and event.call.rpc != "Put":
            cause = f"{event.call.rpc} returned at node {event.call.node}, which had the last copy"
        else:
            cause = "no live node had reported it as Held"
        text = f"version {version} of key {key} is lost, though its Put had returned: {cause}"
        self._find("no-loss", text)
        if not self._may_lose_items():
            self._find("durability", text)

    def _may_lose_items(self) -> bool:
        return self.ring.split or self.ring.departures.items_at_risk


def _ring_at_start(history: History) -> Ring:
    """Returns the founders that a run installs or, in a load, the ring that the tables show."""
    if history.from_boot:
        installed = {call.node for call in history.calls("Install")}
        return Ring(config_of(history.scenario), installed & set(history.nodes))
    return standing_ring(history.scenario, history.reports_before)


checker_of = per_history(RingChecker)
