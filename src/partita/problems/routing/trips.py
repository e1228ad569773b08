"""Where each packet went, read from the trace."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Invoke, Report, Return, Send
from partita.problems import find
from partita.v1.routing.routing_pb2 import Delivery, MulticastRequest, Packet

M = TypeVar("M", bound=Message)
Flow = tuple[int, int]
"""A source and a group."""
BROADCAST = 0
"""The group that nobody joins. A protocol that has it says who delivers its packets."""


@dataclass(slots=True, eq=False)
class Hop:
    """One transmission: to a neighbour, or to all on a LAN."""

    at: int
    send: Send
    link: str
    to: list[int]

    @property
    def node(self) -> int:
        return self.send.node

    @property
    def time(self) -> float:
        return self.send.time


def one_by_one(first: Hop, second: Hop) -> str:
    """A hint, if two hops on one link are a node's sends to two of its members."""
    by_id = first.node == second.node and first.to != second.to
    return ". A send to an id counts too: send once, on the link itself" if by_id else ""


class Arrival(NamedTuple):
    at: int
    time: float
    hop: Hop


@dataclass(slots=True, eq=False)
class Trip:
    """One packet, from its client's call on."""

    at: int
    time: float
    source: int
    group: int
    text: str
    request: bytes
    returned_s: float | None = None
    hops: list[Hop] = field(default_factory=list)
    arrivals: dict[int, list[Arrival]] = field(default_factory=dict)
    deliveries: dict[int, list[int]] = field(default_factory=dict)
    """By node, the positions of its reports."""

    @property
    def flow(self) -> Flow:
        return self.source, self.group

    def __str__(self) -> str:
        return f"packet {self.text!r} from node {self.source} to group {self.group}"

    def before(self, node: int, at: int) -> list[Arrival]:
        return [each for each in self.arrivals.get(node, ()) if each.at < at]


@dataclass(slots=True)
class Ledger:
    trips: dict[str, Trip] = field(default_factory=dict)
    """By text, in order."""
    control: dict[str, list[Hop]] = field(default_factory=dict)
    """The transmissions that carry no packet, by type."""
    strays: list[tuple[Hop, Packet]] = field(default_factory=list)
    """Those that carry one that no client sent."""
    deliveries: list[tuple[int, Report, Delivery]] = field(default_factory=list)


@cache
def _carriers(algorithm: str) -> dict[str, tuple[type[Message], str]]:
    """The types that are a `Packet` or have one as a field, with that field's name."""
    found = {}
    for name, kind in find(algorithm).contract.peer_messages.items():
        fields = [f for f in kind.DESCRIPTOR.fields if f.message_type is Packet.DESCRIPTOR]
        if kind is Packet or fields:
            found[name] = kind, fields[0].name if fields else ""
    return found


def _transmissions(history: History) -> tuple[list[Hop], dict[int, Hop]]:
    """In order, and by the number of each message."""
    scenario = history.scenario
    links = scenario.topology.links(scenario.nodes) if scenario.topology else ()
    names = {pair: link.name for link in links for pair in permutations(link.members, 2)}
    firsts, hops, by_message = {at for at, _ in history.peer_sends}, list[Hop](), {}
    types, nodes = find(scenario.algorithm).contract.peer_messages, set(scenario.nodes)
    for at, send in history.all(Send):
        if send.type not in types or not nodes.issuperset((send.node, send.to)):
            continue  # Only a damaged trace has such a message.
        if at in firsts:
            hops.append(Hop(at, send, names.get((send.node, send.to), ""), [send.to]))
        elif send.lan and hops:
            hops[-1].to.append(send.to)
        else:
            continue
        by_message[send.message] = hops[-1]
    return hops, by_message


@per_history
def ledger(history: History) -> Ledger:
    book, carriers = Ledger(), _carriers(history.scenario.algorithm)
    nodes = set(history.scenario.nodes)
    returns = {event.call: event.time for _, event in history.all(Return)}
    for at, call in history.all(Invoke):
        if call.rpc == "Multicast" and call.node in nodes:
            asked = parse(MulticastRequest, call.data)
            book.trips[asked.text] = Trip(
                at, call.time, call.node, asked.group, asked.text, call.data, returns.get(call.call)
            )

    @cache
    def unpack(type: str, data: bytes) -> tuple[Trip | None, Packet]:
        kind, name = carriers[type]
        packet = getattr(parse(kind, data), name) if name else parse(Packet, data)
        trip = book.trips.get(packet.text)
        return trip if trip and trip.flow == (packet.source, packet.group) else None, packet

    hops, by_message = _transmissions(history)
    carried: dict[Hop, Trip] = {}
    for hop in hops:
        if hop.send.type not in carriers:
            book.control.setdefault(hop.send.type, []).append(hop)
        elif trip := (found := unpack(hop.send.type, hop.send.data))[0]:
            trip.hops.append(hop)
            carried[hop] = trip
        else:
            book.strays.append((hop, found[1]))
    for at, event in history.all(Deliver):
        came = by_message.get(event.message)
        if came and event.node in nodes and (trip := carried.get(came)):
            trip.arrivals.setdefault(event.node, []).append(Arrival(at, event.time, came))
    for at, report in history.all(Report):
        if report.type == "Delivery" and report.node in nodes:
            book.deliveries.append((at, report, delivery := parse(Delivery, report.data)))
            if trip := book.trips.get(delivery.text):
                trip.deliveries.setdefault(report.node, []).append(at)
    return book


def control(history: History, kind: type[M]) -> Iterator[tuple[Hop, M]]:
    """Each transmission of that type, which carries no packet."""
    for hop in ledger(history).control.get(kind.DESCRIPTOR.name, ()):
        yield hop, parse(kind, hop.send.data)


def by_flow(history: History, *kinds: type[Message]) -> dict[Flow, list[Hop]]:
    """The transmissions of types that have a `source` and a `group`, in order."""
    found: dict[Flow, list[Hop]] = {}
    sent: list[tuple[Hop, Any]] = [pair for kind in kinds for pair in control(history, kind)]
    for hop, message in sorted(sent, key=lambda pair: pair[0].at):
        found.setdefault((message.source, message.group), []).append(hop)
    return found
