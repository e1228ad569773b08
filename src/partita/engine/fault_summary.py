"""Summarises a scenario's faults, either as planned or as a run's trace shows them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import inf
from operator import itemgetter

from partita.model.faults import Fault, FaultKind, Planned, left_down
from partita.model.scenario import Scenario
from partita.model.trace import End, Event, Inject, Lift

_ENDED_BY: dict[FaultKind, FaultKind] = {"pause": "resume", "partition": "heal", "cut": "heal"}


@dataclass(slots=True)
class FaultSummary:
    """What a model needs to know of the faults. Positions are in the trace, and 0 in a plan."""

    faults: list[tuple[int, Planned]] = field(default_factory=list)
    """The scenario's faults that take effect. In a run, each has the time at which it did."""
    restarts: list[int] = field(default_factory=list)
    """Where a node came back by itself, because its crash had a duration."""
    crashes: list[tuple[int, float]] = field(default_factory=list)
    """The position and time of each crash whose time is known, in order."""
    down: list[tuple[int, int]] = field(default_factory=list)
    """How many nodes are down after each crash."""
    left_down: int = 0
    unended: set[FaultKind] = field(default_factory=set)
    """Of pause, partition and cut, those that last to the end."""


def planned_faults(scenario: Scenario) -> FaultSummary:
    """Summarises what is certain if every fault fires. Only a run times a trigger."""
    faults = [planned.fault for planned in scenario.faults]
    kinds = {fault.kind for fault in faults}
    lasting = {fault.kind for fault in faults if fault.lasts_s is None}
    timed = [planned for planned in scenario.faults if planned.at_s is not None]
    return FaultSummary(
        faults=[(0, planned) for planned in scenario.faults],
        restarts=[0 for fault in faults if fault.kind == "crash" and fault.lasts_s is not None],
        crashes=sorted((0, p.at_s or 0.0) for p in timed if p.fault.kind == "crash"),
        down=[(0, count) for count in _down_by_timetable(scenario)],
        left_down=left_down(faults),
        unended={kind for kind, end in _ENDED_BY.items() if kind in lasting and end not in kinds},
    )


def _down_by_timetable(scenario: Scenario) -> list[int]:
    """Counts the nodes that are down after each timed crash, but none that a trigger restarts."""
    unknown = {p.fault.node for p in scenario.faults if p.fault.kind == "restart" and p.after}
    timed = [(p.at_s, p.fault) for p in scenario.faults if p.at_s is not None]
    back_s: dict[int | None, float] = {}
    counts = []
    for at_s, fault in sorted(timed, key=itemgetter(0)):
        back_s = {node: time_s for node, time_s in back_s.items() if time_s > at_s}
        if fault.kind == "restart":
            back_s.pop(fault.node, None)
        elif fault.kind == "crash" and fault.node not in unknown:
            away_s = inf if fault.lasts_s is None else fault.lasts_s
            back_s.setdefault(fault.node, round(at_s + away_s, 9))
            counts.append(len(back_s))
    return counts


def observed_faults(
    scenario: Scenario, events: Sequence[Event], latecomers: Collection[int]
) -> FaultSummary:
    """Summarises what the scenario's faults did in this run.

    A fault that the workload injects is part of the lab, so by itself it never leaves the model.
    A node that the workload crashed does count as down, beside those that the scenario crashed.
    """
    if not scenario.faults:
        return FaultSummary()
    reader = _Reader(scenario, latecomers)
    for position, event in enumerate(events):
        if isinstance(event, Inject):
            reader.inject(position, event)
        elif isinstance(event, Lift):
            reader.lift(event.fault)
        elif isinstance(event, End) and event.settled:
            # A run that was cut short does not show which faults would have ended.
            reader.end()
    return reader.summary


class _Reader:
    """Follows a trace, and keeps the faults that are in force."""

    def __init__(self, scenario: Scenario, latecomers: Collection[int]) -> None:
        self.summary = FaultSummary()
        self._unfired = Counter(planned.fault for planned in scenario.faults)
        self._yet_to_join: set[int | None] = set(latecomers)
        self._down: set[int | None] = set()
        self._on_nodes: dict[int | None, Fault] = {}
        """The scenario's crashes and pauses."""
        self._on_links: list[Fault] = []
        """The scenario's partitions and cuts."""

    def inject(self, position: int, event: Inject) -> None:
        fault = event.fault
        if fault.kind == "crash" and fault.node in self._yet_to_join:
            self._yet_to_join.remove(fault.node)  # The trace shows its absence as a crash.
            return
        plan = self._plan_of(fault)
        planned = plan is not None
        if fault.kind in ("crash", "restart", "pause", "resume"):
            before = self._on_nodes.pop(fault.node, None)
            if fault.kind == "restart" and before and before.lasts_s is not None and not planned:
                self.summary.restarts.append(position)
        if plan:
            self._unfired[plan] -= 1
            self.summary.faults.append((position, Planned(fault, event.time)))
        self._follow_links(fault, planned=planned)
        self._follow_nodes(position, event, planned=planned)

    def _plan_of(self, injected: Fault) -> Fault | None:
        """Returns the scenario's fault that this injected one stands for, if any."""
        if self._unfired[injected] > 0:
            return injected
        waiting = (fault for fault, count in self._unfired.items() if count and fault.has_roles)
        return next((fault for fault in waiting if fault.may_become(injected)), None)

    def _follow_links(self, fault: Fault, *, planned: bool) -> None:
        if fault.kind == "heal":
            self._on_links = []
        elif fault.kind == "partition":
            self._on_links = [each for each in self._on_links if each.kind != "partition"]
        if planned and fault.kind in ("partition", "cut"):
            self._on_links.append(fault)

    def _follow_nodes(self, position: int, event: Inject, *, planned: bool) -> None:
        fault = event.fault
        if planned and fault.kind in ("crash", "pause"):
            self._on_nodes[fault.node] = fault
        if fault.kind == "restart":
            self._down.discard(fault.node)
        elif fault.kind == "crash":
            self._down.add(fault.node)
            if self._scenario_keeps_one_down():
                self.summary.down.append((position, len(self._down)))
            self.summary.crashes.append((position, event.time))

    def lift(self, fault: Fault) -> None:
        if fault in self._on_links:
            self._on_links.remove(fault)

    def end(self) -> None:
        kinds = {fault.kind for fault in (*self._on_nodes.values(), *self._on_links)}
        self.summary.unended = kinds - {"crash"}
        self.summary.left_down = len(self._down) if self._scenario_keeps_one_down() else 0

    def _scenario_keeps_one_down(self) -> bool:
        return any(fault.kind == "crash" for fault in self._on_nodes.values())
