"""What every host and router does, whatever the routing protocol."""

from typing import NamedTuple

from partita import Link, Node
from partita.v1.routing.routing_pb2 import (
    Delivery,
    GroupRequest,
    Membership,
    MulticastRequest,
    Packet,
    RerouteRequest,
)


class Flow(NamedTuple):
    """The packets of one source to one group: (S, G) in the RFCs."""

    source: int
    group: int


class Station(Node):
    """A host or a router, which serves its client. Subclasses add `originate` and handlers."""

    def __init__(self) -> None:
        self.groups: set[int] = set()
        self.lost: set[int] = set()
        self.hosts = set(self.nodes_with("host"))
        self.is_host = self.id in self.hosts
        self.link_to = {n: link for link in self.links for n in link.members if n != self.id}

    def originate(self, packet: Packet) -> None:
        """Sends off a packet of this node's own client."""
        raise NotImplementedError

    def groups_changed(self) -> None:
        """Runs when the client has joined or left a group."""

    def rerouted(self) -> None:
        """Runs when `routes`, `distances` and `lost` are new."""

    def join(self, request: GroupRequest) -> None:
        self.groups.add(request.group)
        self.groups_changed()

    def leave(self, request: GroupRequest) -> None:
        self.groups.discard(request.group)
        self.groups_changed()

    def multicast(self, request: MulticastRequest) -> None:
        packet = Packet(source=self.id, group=request.group, text=request.text)
        self.deliver(packet)
        self.originate(packet)

    def reroute(self, request: RerouteRequest) -> None:
        self.routes = dict(request.routes)
        self.distances = dict(request.distances)
        self.lost = set(request.lost)
        self.rerouted()

    def deliver(self, packet: Packet) -> None:
        """Hands a packet to the client, if it is a member."""
        if packet.group in self.groups:
            self.report(Delivery(source=packet.source, group=packet.group, text=packet.text))

    def timer(self, seconds: float) -> float:
        """Returns how long so many of the RFC's seconds last here."""
        return float(seconds * self.params["second"])

    def next_hop(self, node: int) -> int | None:
        return self.routes.get(node)

    def link_toward(self, node: int) -> Link | None:
        """Returns the first link toward a node, or None for this node or one out of reach."""
        hop = self.next_hop(node)
        return None if hop is None else self.link_to[hop]

    def neighbours_on(self, link: Link) -> list[int]:
        return [node for node in link.members if node != self.id and node not in self.lost]

    def routers_on(self, link: Link) -> list[int]:
        return [node for node in self.neighbours_on(link) if node not in self.hosts]


class MemberStation(Station):
    """Hosts tell the routers on their link of their groups, and take no other part in routing.

    A protocol adds `route` and `members_changed`, which only routers run, as they do `rerouted`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.groups_of: dict[int, set[int]] = {}

    def route(self, packet: Packet, sender: int | None) -> None:
        """Delivers and forwards a packet, if it should.

        This router's own packet has no sender, and has been delivered already.
        """
        raise NotImplementedError

    def members_changed(self) -> None:
        """Runs when this router's client, or a host on its links, has joined or left a group."""

    def originate(self, packet: Packet) -> None:
        if self.is_host:
            self.send(self.links[0], packet)
        else:
            self.route(packet, None)

    def on_packet(self, sender: int, packet: Packet) -> None:
        if not self.is_host:
            self.route(packet, sender)
        elif packet.source != self.id:
            self.deliver(packet)

    def groups_changed(self) -> None:
        if self.is_host:
            self.send(self.links[0], Membership(groups=sorted(self.groups)))
        else:
            self.members_changed()

    def on_membership(self, sender: int, message: Membership) -> None:
        if not self.is_host:
            self.groups_of[sender] = set(message.groups)
            self.members_changed()

    def reroute(self, request: RerouteRequest) -> None:
        if self.is_host:
            self.groups_changed()  # The last Membership may have been lost.
        else:
            super().reroute(request)

    def has_members(self, link: Link, group: int) -> bool:
        return any(group in self.groups_of.get(node, ()) for node in self.neighbours_on(link))

    def wanted_groups(self) -> set[int]:
        """Returns the groups of this router's client, and of the hosts that it hears."""
        heard = (groups for host, groups in self.groups_of.items() if host not in self.lost)
        return self.groups.union(*heard)
