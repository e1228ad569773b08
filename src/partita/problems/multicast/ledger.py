"""Who multicast what and who delivered it, from calls and reports. No peer message is read here."""

from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Inject, Invoke, Report, Return
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest

_QUOTED_CHARS = 40


@dataclass(slots=True, eq=False)
class Member:
    """One boot of a node. A restart makes a new member."""

    node: int
    since: int = -1
    """The position of its restart."""
    crashed: bool = False
    sent: list["Multicast"] = field(default_factory=list)
    delivered: dict["Multicast", int] = field(default_factory=dict)
    """In its order of delivery, with the position of each report."""


@dataclass(slots=True, eq=False)
class Multicast:
    text: str
    ordered: bool
    sender: Member
    number: int
    """Its place in `sender.sent`, from 1."""
    at: int
    """The position of its Invoke."""
    call: int
    returned: bool = False
    previous: "Multicast | None" = None
    """The sender's last ordered multicast, if that call had returned."""
    heard: list["Multicast"] = field(default_factory=list)
    """The ordered messages that the sender delivered between that call and this one. Causal order
    is the closure of `previous` and `heard`. An unordered message has neither."""

    def __str__(self) -> str:
        return quoted(self.text)


class Delivered(NamedTuple):
    at: int
    member: Member
    message: Multicast


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


class Ledger:
    def __init__(self, history: History) -> None:
        self.members = [Member(node) for node in history.scenario.nodes]
        self.messages: list[Multicast] = []
        self.by_text: dict[str, Multicast] = {}
        self.deliveries: list[Delivered] = []
        self.flaws: list[Finding] = []
        """Reports that were invented or repeated, or that name the wrong origin."""
        self._current = {member.node: member for member in self.members}
        self._calls: dict[int, Multicast] = {}
        self._first: dict[tuple[int, Multicast], int] = {}
        self._has_all_calls = history.has_all_calls
        self._earlier: dict[tuple[int, str], int] = {}
        self._last_before = {
            report.node: parse(Delivery, report.data).text
            for report in history.reports_before
            if report.type == "Delivery"
        }
        self._latest: dict[Member, Multicast] = {}
        self._heard: dict[Member, list[Multicast]] = {}
        for position, event in history.merged(Invoke, Return, Report, Inject):
            if isinstance(event, Report):
                if event.type == "Delivery" and event.node in self._current:
                    self._deliver(position, self._current[event.node], parse(Delivery, event.data))
            elif isinstance(event, Invoke):
                if event.rpc == "Multicast" and event.node in self._current:
                    self._multicast(position, self._current[event.node], event)
            elif isinstance(event, Return):
                if event.call in self._calls:
                    self._calls[event.call].returned = True
            elif isinstance(event, Inject) and (node := event.fault.node) in self._current:
                if event.fault.kind in ("crash", "restart"):
                    self._current[node].crashed = True
                if event.fault.kind == "restart":
                    self._current[node] = Member(node, position)
                    self.members.append(self._current[node])

    def _multicast(self, position: int, sender: Member, invoke: Invoke) -> None:
        request, number = parse(MulticastRequest, invoke.data), len(sender.sent) + 1
        message = Multicast(
            request.text, not request.unordered, sender, number, position, invoke.call
        )
        if message.ordered:
            latest, self._latest[sender] = self._latest.get(sender), message
            message.previous = latest if latest and latest.returned else None
            message.heard = self._heard.pop(sender, [])
        self.by_text[message.text] = self._calls[invoke.call] = message
        self.messages.append(message)
        sender.sent.append(message)

    def _deliver(self, position: int, member: Member, report: Delivery) -> None:
        node, message = member.node, self.by_text.get(report.text)
        if message is None:
            self._deliver_unknown(position, node, report.text)
        elif (first := self._first.setdefault((node, message), position)) != position:
            self.flaws.append(Finding(f"node {node} delivered {message} twice", (first, position)))
        else:
            if report.origin != message.sender.node:
                text = (
                    f"node {node} delivered {message} with origin {report.origin}, but it was the "
                    f"client of node {message.sender.node} that multicast it"
                )
                self.flaws.append(Finding(text, (message.at, position)))
            member.delivered[message] = position
            self.deliveries.append(Delivered(position, member, message))
            if message.ordered:
                self._heard.setdefault(member, []).append(message)

    def _deliver_unknown(self, position: int, node: int, text: str) -> None:
        """In a load, the text may be of a call that was made before the load began."""
        said = f"node {node} delivered {quoted(text)}"
        if self._has_all_calls or not text:
            self.flaws.append(Finding(f"{said}, which no client had multicast", (position,)))
        elif text == self._last_before.get(node):
            self.flaws.append(Finding(f"{said}, as it had before this load", (position,)))
        elif (first := self._earlier.setdefault((node, text), position)) != position:
            self.flaws.append(Finding(f"{said} twice", (first, position)))


ledger = per_history(Ledger)
