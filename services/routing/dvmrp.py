"""DVMRP (RFC 1075): flood down the distance vector's tree, and prune what has no member.

A tunnel is one more link, whose messages are wrapped for the unicast-only routers on its way.
"""

from collections.abc import Iterable

from google.protobuf.message import Message

from partita import Link
from partita.v1.routing.dvmrp_pb2 import Graft, Prune, TunnelPacket, TunnelSignal
from partita.v1.routing.routing_pb2 import Packet

from .distance_vector import DistanceVector
from .pruning import PruningStation
from .soft_state import SoftState
from .station import Flow


class Dvmrp(DistanceVector, PruningStation):
    prune_hold = 120
    prune_limit = 5

    def start(self) -> None:
        self.physical_links = self.links
        self.pruned: SoftState[tuple[Flow, int], None] = SoftState(self.prune_expired)
        super().start()

    def rerouted(self) -> None:
        if self.role == "router":
            self.set_up_tunnels()
            self.pruned.clear()  # A neighbour that has restarted no longer knows to graft.
            super().rerouted()

    def recompute(self, goals: Iterable[int] | None = None) -> None:
        super().recompute(goals)
        self.members_changed()  # Any flow may have other neighbours now, up or down.

    # Flood and prune.

    def route(self, packet: Packet, sender: int | None) -> None:
        if self.role == "router":
            super().route(packet, sender)
            self.update(Flow(packet.source, packet.group), data=True)

    def depends(self, router: int, flow: Flow) -> bool:
        return super().depends(router, flow) and (flow, router) not in self.pruned

    def upstream(self, flow: Flow) -> int | None:
        hop = self.next_hop(flow.source)
        return None if hop in self.hosts else hop

    def prune(self, flow: Flow, upstream: int) -> None:
        self.tell(upstream, Prune(source=flow.source, group=flow.group))

    def graft(self, flow: Flow) -> None:
        if upstream := self.supplier(flow):
            self.tell(upstream, Graft(source=flow.source, group=flow.group))

    def on_prune(self, sender: int, prune: Prune) -> None:
        flow = Flow(prune.source, prune.group)
        self.pruned.put((flow, sender), None, self.timer(self.prune_hold))
        self.update(flow)

    def prune_expired(self, key: tuple[Flow, int]) -> None:
        flow, _ = key
        self.update(flow)

    def on_graft(self, sender: int, graft: Graft) -> None:
        flow = Flow(graft.source, graft.group)
        self.pruned.drop((flow, sender))
        self.update(flow)

    # Tunnels.

    def set_up_tunnels(self) -> None:
        """Adds a link for each tunnel. A multicast router's `routes` lead to their far ends."""
        self.tunnels = {
            Link(f"tunnel to {end}", (self.id, end), weight): end
            for end, weight in self.distances.items()
        }
        self.links = [*self.physical_links, *self.tunnels]
        self.link_to = {node: link for link in self.links for node in link.members}

    def neighbours_on(self, link: Link) -> list[int]:
        # The far end of a tunnel may be a neighbour whose own link is lost.
        if link in self.tunnels:
            return [self.tunnels[link]]
        plain = self.nodes_with("unicast")
        return [node for node in super().neighbours_on(link) if node not in plain]

    def full_update(self) -> None:
        """Also grafts again through tunnels, which lose messages while their routes change."""
        super().full_update()
        for flow in self.flows:
            if self.supplier(flow) in self.routes:
                self.graft(flow)

    def transmit(self, link: Link, message: Message) -> None:
        if link in self.tunnels:
            self.tell(self.tunnels[link], message)
        else:
            self.send(link, message)

    def tell(self, router: int, message: Message) -> None:
        if router not in self.routes:
            self.send(router, message)
            return
        kind = TunnelPacket if isinstance(message, Packet) else TunnelSignal
        wrapped = kind(entry=self.id, exit=router)
        getattr(wrapped, message.DESCRIPTOR.name.lower()).CopyFrom(message)
        self.send(self.routes[router], wrapped)

    def on_tunnel_packet(self, sender: int, wrapped: TunnelPacket) -> None:
        if wrapped.exit == self.id:
            self.on_packet(wrapped.entry, wrapped.packet)
        else:
            self.relay(wrapped)

    def on_tunnel_signal(self, sender: int, wrapped: TunnelSignal) -> None:
        if wrapped.exit != self.id:
            self.relay(wrapped)
        elif wrapped.HasField("vector"):
            self.on_vector(wrapped.entry, wrapped.vector)
        elif wrapped.HasField("prune"):
            self.on_prune(wrapped.entry, wrapped.prune)
        else:
            self.on_graft(wrapped.entry, wrapped.graft)

    def relay(self, wrapped: TunnelPacket | TunnelSignal) -> None:
        if self.role == "unicast" and wrapped.exit in self.routes:
            self.send(self.routes[wrapped.exit], wrapped)
