"""Helpers for the clients' calls to a DHT, and the peer messages that each call caused."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partita.kit import Call, Finding, History, in_order, parse, per_history
from partita.kit.evidence import CheckResults
from partita.kit.trace import Abort, Invoke, Return, Send
from partita.problems.dht.circle import Circle
from partita.v1.dht.chord_pb2 import Fetch, Find, Keep
from partita.v1.dht.dht_pb2 import Value

DhtCall = Call[Any, Any]
KEY_RPCS = ("Lookup", "Put", "Get")
"""The rpcs that have a key and a ticket."""
MEMBERSHIP_RPCS = ("Join", "Leave")
_TICKETED: dict[str, type[Find | Fetch | Keep]] = {"Find": Find, "Fetch": Fetch, "Keep": Keep}


class Ended(NamedTuple):
    """The moment at which a call returned or was aborted."""

    at: int
    time: float
    call: DhtCall


def ends_of(history: History) -> list[Ended]:
    ends = ((call.ended_at, call) for call in history.calls())
    return in_order(Ended(at, history.events[at].time, call) for at, call in ends if at is not None)


def has_joined(call: DhtCall) -> bool:
    """Returns True for a Join that has made its node a member."""
    return call.rpc == "Join" and call.response is not None and call.response.ok


def describe(call: DhtCall) -> str:
    return f"{call.rpc} of key {call.request.key} at node {call.node}"


def finding_about(call: DhtCall, text: str) -> Finding:
    """Returns a finding that marks the call and its end."""
    return Finding(text, (call.at, call.ended_at or call.at))


def judge_join(results: CheckResults, join: DhtCall, circle: Circle, *, excused: bool) -> None:
    """Judges a Join that has returned. It may give up only if its contact is no member."""
    contact = join.request.contact
    if has_joined(join):
        results.tested.add("join")
    elif contact in circle and not excused:
        text = f"Join at node {join.node} gave up, though its contact, node {contact}, is a member"
        results.find("join", finding_about(join, text))


def stale_get(get: DhtCall, value: Value, version: int, why: str) -> Finding | None:
    """Finds a value that is older than `version`, which the Get had to find for this reason."""
    if value.found and value.version >= version:
        return None
    got = f"version {value.version}" if value.found else "nothing"
    return finding_about(get, f"{describe(get)} found {got}, though {why}")


class Hop(NamedTuple):
    """A Find that was sent for a call."""

    at: int
    to: int


@dataclass(slots=True)
class Traffic:
    """The peer messages that carried one call's ticket."""

    origin: int
    hops: list[Hop] = field(default_factory=list)
    messages: int = 0
    """Requests and their replies. For a Join, all that its node sent or was sent meanwhile."""

    @property
    def path(self) -> list[int]:
        return [self.origin, *(hop.to for hop in self.hops)]


@per_history
def traffic_of(history: History) -> dict[DhtCall, Traffic]:
    traffic = {call: Traffic(call.node) for call in history.calls()}
    by_ticket: dict[int, DhtCall] = {}
    joining: dict[int, DhtCall] = {}
    awaited: dict[tuple[int, int], DhtCall] = {}
    """By the sender and number of a peer request, the call that it was sent for."""
    for at, event in history.merged(Invoke, Return, Abort, Send):
        assert isinstance(event, Invoke | Return | Abort | Send)
        if not isinstance(event, Send):
            if not (call := history.call_by_number.get(event.call)):
                continue
            if call.rpc == "Join" and isinstance(event, Invoke):
                joining[call.node] = call
            elif call.rpc == "Join":
                joining.pop(call.node, None)
            elif call.rpc in KEY_RPCS and isinstance(event, Invoke):
                by_ticket[call.request.ticket] = call
        elif event.node != event.to:
            call = None
            if event.call < 0:
                call = awaited.pop((event.to, -event.call), None)
            elif (kind := _TICKETED.get(event.type)) and (ticket := parse(kind, event.data).ticket):
                call = by_ticket.get(ticket)
                if call and event.call:
                    awaited[event.node, event.call] = call
                if call and event.type == "Find" and at <= (call.ended_at or at):
                    traffic[call].hops.append(Hop(at, event.to))
            if call := call or joining.get(event.node) or joining.get(event.to):
                traffic[call].messages += 1
    return traffic
