"""Reads from a trace where each packet went, and which control messages were sent."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from partita.kit import History, group_by, in_order, parse
from partita.kit.trace import Deliver, Send
from partita.problems.routing.network import NetworkState, link_names
from partita.v1.routing.routing_pb2 import Delivery, Packet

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


def lan_hint(first: Hop, second: Hop) -> str:
    """Returns a hint if two hops on one link are a node's sends to two of its members."""
    if first.node == second.node and first.to != second.to:
        return ". A send to an id counts too: send once, on the link itself"
    return ""


class Arrival(NamedTuple):
    """The moment at which a hop brought a packet to a node."""

    at: int
    time: float
    hop: Hop


@dataclass(slots=True, eq=False)
class TracedPacket:
    """One packet, with all that happened to it from its client's call on."""

    at: int
    time: float
    source: int
    group: int
    text: str
    request: Any
    """What the client passed to Multicast."""
    returned_s: float | None = None
    hops: list[Hop] = field(default_factory=list)
    arrivals: dict[int, list[Arrival]] = field(default_factory=dict)
    """By node."""
    deliveries: dict[int, list[int]] = field(default_factory=dict)
    """By node, the positions of its reports."""

    @property
    def flow(self) -> Flow:
        return self.source, self.group

    def __str__(self) -> str:
        return f"packet {self.text!r} from node {self.source} to group {self.group}"

    def arrivals_before(self, node: int, at: int) -> list[Arrival]:
        return [each for each in self.arrivals.get(node, ()) if each.at < at]


@cache
def peer_messages(service: ServiceDescriptor) -> dict[str, type[Message]]:
    """Returns the types that the rpcs of a peer service take, by name."""
    return {rpc.input_type.name: GetMessageClass(rpc.input_type) for rpc in service.methods}


def transmissions(
    history: History, types: Mapping[str, type[Message]]
) -> Iterator[tuple[Send, Hop]]:
    """Yields each send of these types with its hop. The sends of one LAN multicast share a hop."""
    links, nodes = link_names(history.scenario), set(history.nodes)
    first_copies = {at for at, _ in history.peer_sends}
    hop = None
    for at, send in history.all(Send):
        if send.type not in types or send.node not in nodes or send.to not in nodes:
            continue  # Only a damaged trace has such a message.
        if at in first_copies:
            hop = Hop(at, send, links.get((send.node, send.to), ""), [send.to])
            yield send, hop
        elif send.lan and hop:
            hop.to.append(send.to)
            yield send, hop


class Traffic:
    """All transmissions of a run, sorted into those of each packet and those that carry none."""

    def __init__(self, history: History, service: ServiceDescriptor) -> None:
        self._types = peer_messages(service)
        nodes = set(history.nodes)
        self.packets: dict[str, TracedPacket] = {}
        """By text, in order."""
        self.control: dict[str, list[Hop]] = {}
        """The transmissions that carry no packet, by type."""
        self.strays: list[tuple[Hop, Packet]] = []
        """The transmissions that carry a packet that no client sent."""
        self.deliveries = [each for each in history.reports(Delivery) if each.node in nodes]

        for call in history.calls("Multicast"):
            if call.node in nodes:
                group, text = call.request.group, call.request.text
                self.packets[text] = TracedPacket(
                    call.at, call.time, call.node, group, text, call.request, call.returned_s
                )
        self._follow_packets(history)
        for report in self.deliveries:
            if packet := self.packets.get(report.message.text):
                packet.deliveries.setdefault(report.node, []).append(report.at)

    def _follow_packets(self, history: History) -> None:
        @cache
        def unpack(type_name: str, data: bytes) -> tuple[Packet | None, TracedPacket | None]:
            carried = _packet_in(self._types[type_name], data)
            return carried, None if carried is None else self.original_of(carried)

        carriers: dict[int, tuple[Hop, TracedPacket]] = {}
        for send, hop in transmissions(history, self._types):
            carried, packet = unpack(hop.send.type, hop.send.data)
            if packet:
                carriers[send.message] = hop, packet
            if send is not hop.send:
                continue
            if packet:
                packet.hops.append(hop)
            elif carried is not None:
                self.strays.append((hop, carried))
            else:
                self.control.setdefault(send.type, []).append(hop)
        nodes = set(history.nodes)
        for at, deliver in history.all(Deliver):
            if deliver.message in carriers and deliver.node in nodes:
                hop, packet = carriers[deliver.message]
                packet.arrivals.setdefault(deliver.node, []).append(Arrival(at, deliver.time, hop))

    def original_of(self, copy: Packet | Delivery) -> TracedPacket | None:
        """Returns the packet that a client sent with this source, group and text, if any."""
        packet = self.packets.get(copy.text)
        return packet if packet and packet.flow == (copy.source, copy.group) else None

    def message_of(self, hop: Hop) -> Any:
        """Returns what a hop carried, decoded."""
        return parse(self._types[hop.send.type], hop.send.data)

    def hops(self, *kinds: type[Message]) -> list[Hop]:
        """Returns the transmissions of these control messages, in order."""
        return in_order(*(self.control.get(kind.DESCRIPTOR.name, ()) for kind in kinds))

    def messages(self, kind: type[M]) -> list[tuple[Hop, M]]:
        """Returns the transmissions of one control message in order, each with its content."""
        return [(hop, parse(kind, hop.send.data)) for hop in self.hops(kind)]

    def by_flow(self, *kinds: type[Message]) -> dict[Flow, list[Hop]]:
        """Returns the transmissions of control messages that have a `source` and a `group`."""
        flow_in = attrgetter("source", "group")
        return group_by(self.hops(*kinds), lambda hop: flow_in(self.message_of(hop)))


def _packet_in(kind: type[Message], data: bytes) -> Packet | None:
    """Returns the `Packet` that a message is or has as a field, or None for a control message."""
    if kind is Packet:
        return parse(Packet, data)
    for each in kind.DESCRIPTOR.fields:
        if each.message_type is Packet.DESCRIPTOR:
            packet: Packet = getattr(parse(kind, data), each.name)
            return packet
    return None


@dataclass(frozen=True, slots=True)
class Steady:
    """A packet for which the network and its group were still, from well before to well after."""

    packet: TracedPacket
    network: NetworkState
    receivers: Set[int]
    """The members that it can reach."""
    must_arrive: bool
    """Its receivers must get it: it is settled, or it travelled with no other just ahead."""
    settled: bool
    """Its tree had taken shape, so nobody gets it twice."""
    cost_judged: bool
    """Its tree also had no branch left from before a fault."""

    @property
    def at(self) -> int:
        return self.packet.at
