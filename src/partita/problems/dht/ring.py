"""Tracks who is in the ring, and whether what they report is right, as a run goes on.

The clients follow it to know how long to wait, and the checkers follow it again from the trace.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import inf

from partita.kit import Fault, Scenario, parse
from partita.kit.trace import Report
from partita.problems.dht.circle import Circle
from partita.problems.dht.config import RingConfig, config_of
from partita.problems.dht.settings import founders
from partita.v1.dht.dht_pb2 import Held, Table

_REPORTS: dict[str, type[Table | Held]] = {"Table": Table, "Held": Held}


class Departures:
    """Tells whether too many neighbours have gone since the ring was last whole.

    Lists may skip nodes that have joined since, so only the older members keep two gaps apart.
    """

    def __init__(self, circle: Circle) -> None:
        self.ring_at_risk = self.items_at_risk = False
        self._old = Circle(circle.config, circle.members)
        self._gaps: dict[int, list[bool]] = {}
        """By the old member that ends it: for each node that has gone, whether it crashed."""

    def add(self, node: int, *, crashed: bool) -> None:
        self._old.discard(node)
        if not self._old.members:
            self.ring_at_risk = self.items_at_risk = True
            return
        config, end = self._old.config, self._old.owner(node)
        gap = self._gaps[end] = [crashed, *self._gaps.pop(node, ()), *self._gaps.get(end, ())]
        if len(gap) >= config.successors:
            self.ring_at_risk = True
        if self.ring_at_risk or (len(gap) >= config.copies and any(gap)):
            self.items_at_risk = True


class Ring:
    """The members, their tables and their items.

    A ring is steady when nobody is joining or leaving and every table is right. It is whole when
    also each item is at its holders and nowhere else.
    """

    def __init__(self, config: RingConfig, founders: Iterable[int]) -> None:
        self.config, self.circle = config, Circle(config, founders)
        self.departures = Departures(self.circle)
        self.tables: dict[int, Table] = {}
        self.copies: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By key and node, the version that it holds."""
        self.stored: dict[int, int] = {}
        """By key, the highest version whose Put has returned. A lost key is taken out."""
        self.moving: dict[int, str] = {}
        """The nodes with an open Join or Leave. They are not on the circle."""
        self.open_puts = 0
        self.on_loss: Callable[[int, int], None] = lambda key, version: None
        """Called when the last copy of a stored version is gone."""
        self.untouched = True
        """No node has come or gone."""
        self.split = False
        """Live nodes have been cut off or paused, so they may have been taken for dead. That is
        over once the faults have ended and the ring has been whole for a while."""
        self.last_activity_s = 0.0
        """The last call, return or fault."""
        self._keys: defaultdict[int, set[int]] = defaultdict(set)
        self._unchecked_nodes = dict.fromkeys(self.circle.members)
        self._unchecked_keys: dict[int, None] = {}
        self._changed = False
        self._whole_since_s = inf
        self._paused: set[int] = set()
        self._reunited_s = 0.0
        """When the last cut or pause ended, or is going to end."""

    # What happens.

    def on_report(self, report: Report) -> None:
        """Takes in a report as a client hears it."""
        if kind := _REPORTS.get(report.type):
            self.on_message(report.node, parse(kind, report.data), report.time)

    def on_message(self, node: int, message: Table | Held, time_s: float) -> None:
        """Takes in a decoded report. Those of nodes outside the ring do not count."""
        if node not in self.circle and node not in self.moving:
            return
        if isinstance(message, Table):
            self.tables[node] = message
            self._unchecked_nodes[node] = None
        elif self.moving.get(node) != "Leave":
            for item in message.items:
                self.copies[item.key][node] = item.version
                self._keys[node].add(item.key)
            for key in message.dropped:
                self.copies[key].pop(node, None)
            self._review([*(item.key for item in message.items), *message.dropped])
        self.refresh(time_s)

    def on_fault(self, fault: Fault, time_s: float) -> None:
        self.note_activity(time_s + (fault.lasts_s or 0))
        node = fault.node or 0
        self._follow_split(fault, time_s)
        if fault.kind == "crash" and (node in self.circle or node in self.moving):
            self._begin_change(time_s)
            self.departures.add(node, crashed=True)
            self.circle.discard(node)
            self._forget(node)

    def _follow_split(self, fault: Fault, time_s: float) -> None:
        if fault.kind in ("partition", "cut", "pause"):
            self.split = True
            self.untouched = False
        if fault.kind in ("partition", "cut"):
            self._reunited_s = max(self._reunited_s, time_s + (fault.lasts_s or inf))
        elif fault.kind == "heal":
            self._reunited_s = time_s
        elif fault.kind == "pause" and fault.node:
            self._paused.add(fault.node)
        elif fault.kind in ("resume", "crash") and fault.node in self._paused:
            self._paused.remove(fault.node)
            self._reunited_s = max(self._reunited_s, time_s)

    def begin_move(self, node: int, rpc: str, time_s: float) -> None:
        """Notes that a Join or a Leave has been called."""
        if (node in self.circle) == (rpc == "Leave"):
            self._begin_change(time_s)
            self.moving[node] = rpc
            if rpc == "Leave":
                self.circle.discard(node)
                self.departures.add(node, crashed=False)

    def end_move(self, node: int, time_s: float, *, joined: bool) -> None:
        if joined and self.moving.get(node) == "Join":
            del self.moving[node]
            self.circle.add(node)
        elif node in self.moving:
            self._forget(node)
        self._changed = True
        self.refresh(time_s)

    def store(self, key: int, version: int) -> None:
        """Notes that a Put has returned."""
        self.stored[key] = max(version, self.stored.get(key, 0))
        self._review([key])

    def note_activity(self, time_s: float) -> None:
        self.last_activity_s = max(self.last_activity_s, time_s)

    def refresh(self, time_s: float) -> None:
        """Notes since when the ring has been whole, and whether a split is over."""
        self._whole_since_s = min(self._whole_since_s, time_s) if self.is_whole() else inf
        if self.split and not self._paused:
            self.split = not self._has_rested(max(self._whole_since_s, self._reunited_s), time_s)

    def _has_rested(self, since_s: float, time_s: float) -> bool:
        """Returns True if old news, which is under way for a moment, must have arrived by now."""
        return time_s - since_s >= self.config.period_s + self.config.timeout_s

    def _begin_change(self, time_s: float) -> None:
        if self._has_rested(self._whole_since_s, time_s):
            self.departures = Departures(self.circle)
        self.untouched = False
        self._changed = True
        self._whole_since_s = inf

    def _forget(self, node: int) -> None:
        self.moving.pop(node, None)
        self.tables.pop(node, None)
        keys = sorted(self._keys.pop(node, ()))
        for key in keys:
            self.copies[key].pop(node, None)
        self._review(keys)

    def _review(self, keys: Iterable[int]) -> None:
        """Marks keys whose copies have changed, and notices if one is lost."""
        for key in keys:
            self._unchecked_keys[key] = None
            if key in self.stored and max(self.copies[key].values(), default=-1) < self.stored[key]:
                self.on_loss(key, self.stored.pop(key))

    # How it stands.

    @property
    def deadline_s(self) -> float:
        return self.last_activity_s + self.config.heal_s

    def holders_without(self, key: int, version: int) -> list[int]:
        """Returns the nodes that should hold the key, but have only an older version or none."""
        copies = self.copies[key]
        return [node for node in self.circle.holders(key) if copies.get(node, -1) < version]

    def is_at_all_holders(self, key: int) -> bool:
        """Returns True if every node that should hold the key does, or no Put has returned."""
        return key not in self.stored or not self.holders_without(key, self.stored[key])

    def is_in_place(self, key: int) -> bool:
        """Returns True if the key is at all of its holders, and at no other node."""
        surplus = key in self.stored and len(self.copies[key]) > len(self.circle.holders(key))
        return self.is_at_all_holders(key) and not surplus

    def is_steady(self) -> bool:
        if self.moving:
            return False
        if self._changed:
            self._changed = False
            self._unchecked_nodes = dict.fromkeys(self.circle.members)
            self._unchecked_keys = dict.fromkeys(self.stored)
        return _check_all(self._unchecked_nodes, self._has_its_table)

    def is_whole(self) -> bool:
        return (
            self.is_steady()
            and not self.open_puts
            and _check_all(self._unchecked_keys, self.is_in_place)
        )

    def _has_its_table(self, node: int) -> bool:
        circle, table = self.circle, self.tables.get(node)
        if table is None:
            return False
        return circle.has_neighbours(node, table) and circle.has_fingers(node, table)


def standing_ring(scenario: Scenario, reports: Iterable[Report]) -> Ring:
    """Returns the ring that a load meets, by its nodes' latest reports.

    A node that has restarted has no Table. One that has left may have an old one, but is nobody's
    successor.
    """
    tables = [report for report in reports if report.type == "Table"]
    successors = {each.node: parse(Table, each.data).successors[:1] for each in tables}
    members = [node for node, its in successors.items() if its]

    def ring_of(nodes: Iterable[int]) -> Ring:
        ring = Ring(config_of(scenario), nodes)
        ring.untouched = False
        for table in tables:
            ring.on_report(table)
        return ring

    linked = {successors[node][0] for node in members}.intersection(members)
    if linked and (ring := ring_of(linked)).is_steady():
        return ring
    ring = ring_of(members or founders(scenario))
    if not ring.is_steady():  # Nobody knows how many neighbours have just gone.
        ring.departures.ring_at_risk = ring.departures.items_at_risk = True
    return ring


def _check_all(unchecked: dict[int, None], is_right: Callable[[int], bool]) -> bool:
    """Returns True if all are right. Those that are get removed, so asking often stays cheap."""
    while unchecked:
        each, _ = unchecked.popitem()
        if not is_right(each):
            unchecked[each] = None
            return False
    return True
