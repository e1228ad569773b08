"""Who is in the ring, and whether what they report is right, as a run goes on.

The clients follow it to know how long to wait, and the checkers follow it again from the trace.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import inf

from partita.kit import Fault, Scenario, parse
from partita.kit.trace import Report
from partita.problems.dht.circle import Circle
from partita.problems.dht.terms import Terms, terms_of
from partita.problems.dht.workload import founders
from partita.v1.dht.dht_pb2 import Held, Table


class Losses:
    """Whether too many neighbours have gone since the ring was last whole.

    Lists may skip nodes that have joined since, so only the older members keep two gaps apart.
    """

    def __init__(self, circle: Circle) -> None:
        self.ring_at_risk = self.items_at_risk = False
        self._old = Circle(circle.terms, circle.members)
        self._gaps: dict[int, tuple[int, int]] = {}
        """By the old member that ends it: how many have gone, and how many of those crashed."""

    def add(self, node: int, *, crashed: bool) -> None:
        self._old.discard(node)
        if not self._old.members:
            self.ring_at_risk = self.items_at_risk = True
            return
        terms, end = self._old.terms, self._old.owner(node)
        parts = [(1, int(crashed)), self._gaps.pop(node, (0, 0)), self._gaps.get(end, (0, 0))]
        gone, crashes = self._gaps[end] = sum(p[0] for p in parts), sum(p[1] for p in parts)
        self.ring_at_risk |= gone >= terms.successors
        self.items_at_risk |= self.ring_at_risk or (gone >= terms.copies and crashes > 0)


class Ring:
    def __init__(self, terms: Terms, founders: Iterable[int]) -> None:
        self.terms, self.circle = terms, Circle(terms, founders)
        self.losses = Losses(self.circle)
        self.tables: dict[int, Table] = {}
        self.copies: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By key and node, the version that it holds."""
        self.stored: dict[int, int] = {}
        """By key, the highest version whose Put has returned. A lost key is taken out."""
        self.moving: dict[int, str] = {}
        """The nodes with an open Join or Leave. They are not on the circle."""
        self.open_puts = 0
        self.on_loss: Callable[[int, int], None] = lambda key, version: None
        self.untouched = True
        """No node has come or gone."""
        self.split = False
        """Live nodes have been cut off or paused, so they may have been taken for dead. That is
        over once the faults have ended and the ring has been whole for a while."""
        self.stirred_s = 0.0
        """The last call, return or fault."""
        self._keys: defaultdict[int, set[int]] = defaultdict(set)
        self._doubted_nodes = dict.fromkeys(self.circle.members)
        self._doubted_keys: dict[int, None] = {}
        self._changed = False
        self._whole_since_s = inf
        self._paused: set[int] = set()
        self._reunited_s = 0.0
        """When the last cut or pause ended, or is going to end."""

    # What happens.

    def hear(self, report: Report) -> None:
        node = report.node
        if node not in self.circle and node not in self.moving:
            return
        if report.type == "Table":
            self.tables[node], self._doubted_nodes[node] = parse(Table, report.data), None
        elif report.type == "Held" and self.moving.get(node) != "Leave":
            held = parse(Held, report.data)
            for item in held.items:
                self.copies[item.key][node] = item.version
                self._keys[node].add(item.key)
            for key in held.dropped:
                self.copies[key].pop(node, None)
            self._review([*(item.key for item in held.items), *held.dropped])
        self.note(report.time)

    def suffer(self, fault: Fault, time_s: float) -> None:
        self.stir(time_s + (fault.lasts_s or 0))
        node = fault.node or 0
        self._follow_split(fault, time_s)
        if fault.kind == "crash" and (node in self.circle or node in self.moving):
            self._change(time_s)
            self.losses.add(node, crashed=True)
            self.circle.discard(node)
            self._forget(node)

    def _follow_split(self, fault: Fault, time_s: float) -> None:
        if fault.kind in ("partition", "cut", "pause"):
            self.split, self.untouched = True, False
        if fault.kind in ("partition", "cut"):
            self._reunited_s = max(self._reunited_s, time_s + (fault.lasts_s or inf))
        elif fault.kind == "heal":
            self._reunited_s = time_s
        elif fault.kind == "pause" and fault.node:
            self._paused.add(fault.node)
        elif fault.kind in ("resume", "crash") and fault.node in self._paused:
            self._paused.remove(fault.node)
            self._reunited_s = max(self._reunited_s, time_s)

    def begin(self, node: int, rpc: str, time_s: float) -> None:
        """A Join or a Leave."""
        if (node in self.circle) == (rpc == "Leave"):
            self._change(time_s)
            self.moving[node] = rpc
            if rpc == "Leave":
                self.circle.discard(node)
                self.losses.add(node, crashed=False)

    def end(self, node: int, time_s: float, *, joined: bool) -> None:
        if joined and self.moving.get(node) == "Join":
            del self.moving[node]
            self.circle.add(node)
        elif node in self.moving:
            self._forget(node)
        self._changed = True
        self.note(time_s)

    def store(self, key: int, version: int) -> None:
        """A Put has returned."""
        self.stored[key] = max(version, self.stored.get(key, 0))
        self._review([key])

    def stir(self, time_s: float) -> None:
        self.stirred_s = max(self.stirred_s, time_s)

    def note(self, time_s: float) -> None:
        self._whole_since_s = min(self._whole_since_s, time_s) if self.is_whole() else inf
        if self.split and not self._paused:
            self.split = not self._has_rested(max(self._whole_since_s, self._reunited_s), time_s)

    def _has_rested(self, since_s: float, time_s: float) -> bool:
        """Old news may still be under way for a moment after every table is right."""
        return time_s - since_s >= self.terms.period_s + self.terms.timeout_s

    def _change(self, time_s: float) -> None:
        if self._has_rested(self._whole_since_s, time_s):
            self.losses = Losses(self.circle)
        self.untouched, self._changed, self._whole_since_s = False, True, inf

    def _forget(self, node: int) -> None:
        self.moving.pop(node, None)
        self.tables.pop(node, None)
        keys = sorted(self._keys.pop(node, ()))
        for key in keys:
            self.copies[key].pop(node, None)
        self._review(keys)

    def _review(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._doubted_keys[key] = None
            if key in self.stored and max(self.copies[key].values(), default=-1) < self.stored[key]:
                self.on_loss(key, self.stored.pop(key))

    # How it stands.

    @property
    def deadline_s(self) -> float:
        return self.stirred_s + self.terms.heal_s

    def is_placed(self, key: int) -> bool:
        """Every node that should hold it does, if its Put has returned."""
        copies, version = self.copies[key], self.stored.get(key)
        return version is None or all(
            copies.get(n, -1) >= version for n in self.circle.holders(key)
        )

    def is_in_place(self, key: int) -> bool:
        """And no other node holds it."""
        surplus = key in self.stored and len(self.copies[key]) > len(self.circle.holders(key))
        return self.is_placed(key) and not surplus

    def is_steady(self) -> bool:
        """Nobody is joining or leaving, and every member's table is right."""
        if self.moving:
            return False
        if self._changed:
            self._changed = False
            self._doubted_nodes = dict.fromkeys(self.circle.members)
            self._doubted_keys = dict.fromkeys(self.stored)
        return _all(self._doubted_nodes, self._has_its_table)

    def is_whole(self) -> bool:
        return (
            self.is_steady() and not self.open_puts and _all(self._doubted_keys, self.is_in_place)
        )

    def _has_its_table(self, node: int) -> bool:
        circle, table = self.circle, self.tables.get(node)
        if table is None:
            return False
        return circle.has_neighbours(node, table) and circle.has_fingers(node, table)


def standing_ring(scenario: Scenario, reports: Iterable[Report]) -> Ring:
    """The ring that a load meets, by its nodes' latest reports.

    A node that has restarted has no Table. One that has left may have an old one, but is nobody's
    successor.
    """
    tables = [report for report in reports if report.type == "Table"]
    successors = {each.node: parse(Table, each.data).successors[:1] for each in tables}
    members = [node for node, its in successors.items() if its]

    def ring_of(nodes: Iterable[int]) -> Ring:
        ring = Ring(terms_of(scenario), nodes)
        ring.untouched = False
        for table in tables:
            ring.hear(table)
        return ring

    linked = {successors[node][0] for node in members}.intersection(members)
    if linked and (ring := ring_of(linked)).is_steady():
        return ring
    ring = ring_of(members or founders(scenario))
    if not ring.is_steady():  # Nobody knows how many neighbours have just gone.
        ring.losses.ring_at_risk = ring.losses.items_at_risk = True
    return ring


def _all(doubted: dict[int, None], is_right: Callable[[int], bool]) -> bool:
    """Those that are right need no second look, so asking after every event stays cheap."""
    while doubted:
        each, _ = doubted.popitem()
        if not is_right(each):
            doubted[each] = None
            return False
    return True
