"""What each node did and heard from a boot on, for protocols whose rules are timers."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, NamedTuple

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.kit import (
    Call,
    Delivered,
    Fault,
    History,
    Injected,
    Reported,
    in_order,
    parse,
    unfinished_calls,
)
from partita.kit.holdups import ROUNDING_S
from partita.problems.routing.network import link_names, links_by_name, longest_hop_s
from partita.problems.routing.traffic import Hop, peer_messages, transmissions


class NodeEvent(NamedTuple):
    """A call, a report, or a message as a node sent or heard it."""

    at: int
    time: float
    name: str
    """Of the rpc or the type."""
    body: Any
    link: str = ""
    sender: int = 0
    """Of a message that was heard."""
    receivers: tuple[int, ...] = ()
    """Of a message that was sent."""


@dataclass(eq=False)
class NodeLog:
    """The events of one node, from a boot to the next crash."""

    node: int
    booted_s: float = 0.0
    crashed_s: float = inf
    punctual_until_s: float = inf
    """Its deadlines hold until then: its first long pause, its crash, or the end of the run."""
    calls: list[NodeEvent] = field(default_factory=list)
    sent: list[NodeEvent] = field(default_factory=list)
    heard: list[NodeEvent] = field(default_factory=list)
    reports: list[NodeEvent] = field(default_factory=list)

    def filtered(self, is_wanted: Callable[[NodeEvent], bool]) -> "NodeLog":
        """Returns the same log with only some of its messages and reports."""
        return replace(
            self,
            sent=list(filter(is_wanted, self.sent)),
            heard=list(filter(is_wanted, self.heard)),
            reports=list(filter(is_wanted, self.reports)),
        )

    def end_deadlines(self, time_s: float) -> None:
        self.punctual_until_s = min(self.punctual_until_s, time_s)


class TimedRun:
    """The nodes' logs of a run, and the tolerances with which their timers are judged."""

    def __init__(self, history: History, service: ServiceDescriptor, report: type[Message]) -> None:
        self.second_s: float = history.params["second"]
        self.links = links_by_name(history.scenario)
        self.unfinished_calls = unfinished_calls(history)
        pauses = (each.fault for each in history.faults("pause"))
        paused_s = sum(pause.lasts_s or 0 for pause in pauses if _is_brief_pause(pause, history))
        self.slack_s = longest_hop_s(history.scenario) + paused_s + ROUNDING_S
        """The longest that a message takes, and how early or late a node may act. A brief pause
        does not end a node's deadlines. It makes them all that much longer."""
        self.timer_slack_s = 2 * self.slack_s
        """A node may be late in starting a timer, and again in acting when it runs out."""
        self.logs = _logs(history, service, report)
        """Those of the first boot, and then one for each restart."""

    def lasts(self, seconds: float) -> float:
        """Returns how long so many of the protocol's seconds last."""
        return seconds * self.second_s


def _is_brief_pause(fault: Fault, history: History) -> bool:
    lasts_s = inf if fault.lasts_s is None else fault.lasts_s
    return fault.kind == "pause" and lasts_s <= history.params["round_trip"]


def _logs(history: History, service: ServiceDescriptor, report: type[Message]) -> list[NodeLog]:
    types, links = peer_messages(service), link_names(history.scenario)
    current = {node: NodeLog(node) for node in history.nodes}
    logs = list(current.values())
    events: list[Injected | Hop | Delivered[Any] | Reported[Any] | Call[Any, Any]] = in_order(
        history.faults("crash", "pause", "restart"),
        [hop for send, hop in transmissions(history, types) if send is hop.send],
        *map(history.deliveries, types.values()),
        history.reports(report),
        history.calls(),
    )
    for event in events:
        log = current.get(event.node)
        if not log:
            continue
        at, time_s = event.at, event.time
        match event:
            case Hop(send=send):
                body = parse(types[send.type], send.data)
                log.sent.append(
                    NodeEvent(at, time_s, send.type, body, event.link, receivers=tuple(event.to))
                )
            case Delivered(sent=sent) if link := links.get((sent.node, sent.to)):
                log.heard.append(
                    NodeEvent(at, time_s, sent.event.type, event.message, link, event.sender)
                )
            case Reported():
                log.reports.append(NodeEvent(at, time_s, report.DESCRIPTOR.name, event.message))
            case Call():
                log.calls.append(NodeEvent(at, time_s, event.rpc, event.request))
                if event.aborted:  # It may not have counted.
                    log.end_deadlines(time_s)
            case Injected(kind="restart"):
                current[log.node] = NodeLog(log.node, booted_s=time_s)
                logs.append(current[log.node])
            case Injected(kind="crash"):
                log.crashed_s = min(log.crashed_s, time_s)
                log.end_deadlines(time_s)
            case Injected() if not _is_brief_pause(event.fault, history):
                log.end_deadlines(time_s)
    if not (history.end and history.end.idle):
        for log in logs:
            log.end_deadlines(history.events[-1].time if history.events else 0)
    return logs


class TableValue(NamedTuple):
    """A value that an entry of a table had from some time on. None is no entry."""

    since_s: float
    value: Any = None
    reported_at: int | None = None

    @property
    def events(self) -> tuple[int, ...]:
        """The position of the report that gave it, if any did."""
        return () if self.reported_at is None else (self.reported_at,)

    def was_reported_after(self, at: int) -> bool:
        return self.reported_at is not None and self.reported_at > at


class TableEntry:
    """One entry of a node's table over time, as its reports have it. It begins empty."""

    def __init__(self) -> None:
        self._values = [TableValue(-inf)]

    def set(self, report: NodeEvent, value: object) -> None:
        self._values.append(TableValue(report.time, value or None, report.at))

    def during(self, since_s: float, until_s: float) -> Iterator[TableValue]:
        """Yields each value that it had in that time. None of them begins before `since_s`."""
        if since_s >= until_s:
            return
        first = bisect_right(self._values, since_s, key=lambda each: each.since_s) - 1
        for index in range(first, len(self._values)):
            held = self._values[index]
            if held.since_s >= until_s:
                return
            yield held._replace(since_s=max(since_s, held.since_s))

    def first_other_than(self, value: object, since_s: float, until_s: float) -> TableValue | None:
        """Returns the first other value that it had in that time, if any."""
        return next((held for held in self.during(since_s, until_s) if held.value != value), None)
