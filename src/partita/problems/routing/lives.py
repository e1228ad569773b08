"""What each node did and heard from a boot on, for protocols whose rules are timers."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations
from math import inf
from typing import Any, NamedTuple, TypeVar

from partita.kit import Fault, Finding, History, Property, only_kept_if, parse, per_history
from partita.kit.holdups import ROUNDING_S
from partita.kit.trace import Abort, Deliver, Inject, Invoke, Report
from partita.problems import find
from partita.problems.routing.floods import links_of
from partita.problems.routing.trips import ledger

R = TypeVar("R")


class Act(NamedTuple):
    """A call, a report, or a message as it was sent or heard."""

    at: int
    time: float
    name: str
    """Of the rpc or the type."""
    body: Any
    link: str = ""
    others: tuple[int, ...] = ()
    """A message's receivers, or its sender."""


@dataclass(eq=False)
class Life:
    """From a node's boot to its crash."""

    node: int
    born_s: float = 0.0
    ended_s: float = inf
    punctual_s: float = inf
    """Deadlines hold until then: its first long pause, or the end of the life or of the run."""
    calls: list[Act] = field(default_factory=list)
    sent: list[Act] = field(default_factory=list)
    heard: list[Act] = field(default_factory=list)
    reports: list[Act] = field(default_factory=list)

    def about(self, is_wanted: Callable[[Act], bool]) -> "Life":
        """The same life with only some of its messages and reports."""
        return replace(
            self,
            sent=list(filter(is_wanted, self.sent)),
            heard=list(filter(is_wanted, self.heard)),
            reports=list(filter(is_wanted, self.reports)),
        )


def _is_brief(fault: Fault, history: History) -> bool:
    lasts_s = inf if fault.lasts_s is None else fault.lasts_s
    return fault.kind == "pause" and lasts_s <= history.scenario.params["round_trip"]


def slack_s(history: History) -> float:
    """The longest that a message takes, and how early or late a node may act.

    A brief pause does not end a node's deadlines. It makes them all that much longer.
    """
    scenario, faults = history.scenario, (inject.fault for _, inject in history.all(Inject))
    paused_s = sum(fault.lasts_s or 0 for fault in faults if _is_brief(fault, history))
    hop_s: float = max(scenario.params["round_trip"] / 2, scenario.longest_delay_s)
    return hop_s + paused_s + ROUNDING_S


@per_history
def lives(history: History) -> list[Life]:
    scenario, end = history.scenario, history.end
    contract = find(scenario.algorithm).contract
    links = {pair: one.name for one in links_of(scenario) for pair in permutations(one.members, 2)}
    hops = {hop.at: hop for each in ledger(history).control.values() for hop in each}
    current = {node: Life(node) for node in scenario.nodes}
    found = list(current.values())
    refused = {event.call for _, event in history.all(Abort)}
    for at, event in enumerate(history.events):
        node = event.fault.node if isinstance(event, Inject) else getattr(event, "node", None)
        if not (life := current.get(node or 0)):
            continue
        if isinstance(event, Inject):
            if event.fault.kind in ("crash", "pause") and not _is_brief(event.fault, history):
                life.punctual_s = min(life.punctual_s, event.time)
            if event.fault.kind == "crash":
                life.ended_s = min(life.ended_s, event.time)
            elif event.fault.kind == "restart":
                current[life.node] = Life(life.node, event.time)
                found.append(current[life.node])
        elif (hop := hops.get(at)) and (kind := contract.peer_messages.get(hop.send.type)):
            body = parse(kind, hop.send.data)
            act = Act(at, hop.time, hop.send.type, body, hop.link, tuple(hop.to))
            life.sent.append(act)
        elif isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            link, kind = links.get((send.node, send.to)), contract.peer_messages.get(send.type)
            if link and kind:
                act = Act(at, event.time, send.type, parse(kind, send.data), link, (send.node,))
                life.heard.append(act)
        elif isinstance(event, Report) and (kind := contract.reports.get(event.type)):
            life.reports.append(Act(at, event.time, event.type, parse(kind, event.data)))
        elif isinstance(event, Invoke) and (rpc := contract.client_rpcs.get(event.rpc)):
            life.calls.append(Act(at, event.time, event.rpc, parse(rpc.request, event.data)))
            if event.call in refused:  # It may not have counted.
                life.punctual_s = min(life.punctual_s, event.time)
    if not (end and end.idle):
        for life in found:
            life.punctual_s = min(life.punctual_s, history.events[-1].time if history.events else 0)
    return found


class Entry:
    """One entry of a node's table over time, as its reports have it. It begins empty."""

    def __init__(self) -> None:
        self._times: list[float] = [-inf]
        self._states: list[tuple[int | None, Any]] = [(None, None)]

    def set(self, report: Act, value: object) -> None:
        self._times.append(report.time)
        self._states.append((report.at, value or None))

    def during(self, since_s: float, until_s: float) -> Iterator[tuple[float, int | None, Any]]:
        """Each value that it had: from when in that time, and by the report at which position."""
        if since_s < until_s:
            for index in range(bisect_right(self._times, since_s) - 1, len(self._times)):
                if self._times[index] >= until_s:
                    return
                yield max(since_s, self._times[index]), *self._states[index]

    def unlike(
        self, value: object, since_s: float, until_s: float
    ) -> tuple[float, tuple[int, ...], Any] | None:
        """When it first had another value in that time, the report that gave it if any, and it."""
        for time_s, at, other in self.during(since_s, until_s):
            if other != value:
                return time_s, () if at is None else (at,), other
        return None


def timed_rule(
    read: Callable[[History], R],
    name: str,
    meaning: str,
    *checks: Callable[[R], Iterator[Finding]],
    tested: Callable[[R], bool],
    otherwise: str,
    at_end: bool = False,
    from_boot: bool = False,
) -> Property:
    """Each check yields what it finds wrong in what `read` makes of the run. If none does and the
    run was not `tested`, the property was not judged, for the reason `otherwise`."""

    def first(history: History) -> Finding | None:
        return next((found for check in checks for found in check(read(history))), None)

    promise = Property(name, meaning, first, at_end, from_boot=from_boot)
    return only_kept_if(promise, lambda history: tested(read(history)), otherwise)
