"""Reads from calls and reports who multicast what and who delivered it. No peer message is read."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partita.kit import Call, Finding, History, Injected, Reported, in_order, parse, per_history
from partita.kit.text import quoted
from partita.v1.multicast import multicast_pb2

MulticastCall = Call[multicast_pb2.MulticastRequest, Any]
DeliveryReport = Reported[multicast_pb2.Delivery]


@dataclass(slots=True, eq=False)
class Member:
    """One boot of a node. A restart makes a new member."""

    node: int
    since: int = -1
    """The position of its restart, or -1 for the node's first boot."""
    crashed: bool = False
    sent: list["Multicast"] = field(default_factory=list)
    delivered: dict["Multicast", int] = field(default_factory=dict)
    """The messages in its order of delivery, each with the position of its report."""


@dataclass(slots=True, eq=False)
class Multicast:
    """A message that a client asked its node to multicast."""

    text: str
    ordered: bool
    sender: Member
    number: int
    """Its place in `sender.sent`, from 1."""
    call: MulticastCall
    previous: "Multicast | None" = None
    """The sender's last ordered multicast, if that call had returned when this one began."""
    heard: list["Multicast"] = field(default_factory=list)
    """The ordered messages that the sender delivered between that call and this one. Causal order
    is the closure of `previous` and `heard`. An unordered message has neither."""

    @property
    def at(self) -> int:
        """The position of the client's call."""
        return self.call.at

    def __str__(self) -> str:
        return quoted(self.text)


class Delivery(NamedTuple):
    """A member handed a message to its application."""

    at: int
    member: Member
    message: Multicast


class MulticastLog:
    """The members, multicasts and deliveries of one run."""

    def __init__(self, history: History) -> None:
        self.members = [Member(node) for node in history.nodes]
        self.messages: list[Multicast] = []
        self.by_text: dict[str, Multicast] = {}
        self.deliveries: list[Delivery] = []
        self.bad_reports: list[Finding] = []
        """A finding for each report that was invented or repeated, or names the wrong origin."""
        self._current = {member.node: member for member in self.members}
        self._first_report: dict[tuple[int, Multicast], int] = {}
        self._last_ordered: dict[Member, Multicast] = {}
        self._heard_since: dict[Member, list[Multicast]] = {}
        self._has_all_calls = history.has_all_calls
        self._first_report_of_old_text: dict[tuple[int, str], int] = {}
        self._last_text_before_load = {
            report.node: parse(multicast_pb2.Delivery, report.data).text
            for report in history.reports_before
            if report.type == "Delivery"
        }
        records: list[DeliveryReport | MulticastCall | Injected] = in_order(
            history.reports(multicast_pb2.Delivery),
            history.calls("Multicast"),
            history.faults("crash", "restart"),
        )
        for record in records:
            if not (member := self._current.get(record.node)):
                continue
            if isinstance(record, Reported):
                self._add_delivery(member, record)
            elif isinstance(record, Call):
                self._add_multicast(member, record)
            else:
                member.crashed = True
                if record.kind == "restart":
                    self._current[record.node] = Member(record.node, record.at)
                    self.members.append(self._current[record.node])

    def _add_multicast(self, sender: Member, call: MulticastCall) -> None:
        request = call.request
        message = Multicast(request.text, not request.unordered, sender, len(sender.sent) + 1, call)
        if message.ordered:
            last = self._last_ordered.get(sender)
            if last and last.call.returned_at is not None and last.call.returned_at < call.at:
                message.previous = last
            message.heard = self._heard_since.pop(sender, [])
            self._last_ordered[sender] = message
        self.by_text[message.text] = message
        self.messages.append(message)
        sender.sent.append(message)

    def _add_delivery(self, member: Member, report: DeliveryReport) -> None:
        node, at = member.node, report.at
        message = self.by_text.get(report.message.text)
        if message is None:
            self._check_unknown_text(node, report.message.text, at)
            return
        if (first := self._first_report.setdefault((node, message), at)) != at:
            self._reject(f"node {node} delivered {message} twice", first, at)
            return
        if (origin := report.message.origin) != message.sender.node:
            self._reject(
                f"node {node} delivered {message} with origin {origin}, but it was the "
                f"client of node {message.sender.node} that multicast it",
                message.at,
                at,
            )
        member.delivered[message] = at
        self.deliveries.append(Delivery(at, member, message))
        if message.ordered:
            self._heard_since.setdefault(member, []).append(message)

    def _check_unknown_text(self, node: int, text: str, at: int) -> None:
        """Rejects a text of no known call, unless that call may have come before this load."""
        said = f"node {node} delivered {quoted(text)}"
        if self._has_all_calls or not text:
            self._reject(f"{said}, which no client had multicast", at)
        elif text == self._last_text_before_load.get(node):
            self._reject(f"{said}, as it had before this load", at)
        elif (first := self._first_report_of_old_text.setdefault((node, text), at)) != at:
            self._reject(f"{said} twice", first, at)

    def _reject(self, reason: str, *positions: int) -> None:
        self.bad_reports.append(Finding(reason, positions))


multicast_log = per_history(MulticastLog)
