"""Flooding: pass each packet on once, on every other link that its TTL may cross."""

from partita import Link
from partita.v1.routing.flooding_pb2 import Flood, ScopedRequest
from partita.v1.routing.routing_pb2 import Delivery, Packet

from .borders import threshold
from .station import Station

BROADCAST = 0


class Flooding(Station):
    def start(self) -> None:
        self.seen: set[tuple[int, int]] = set()

    def multicast(self, request: ScopedRequest) -> None:  # type: ignore[override]
        # The others remember this node's ids, even if it restarts.
        number = self.disk.get("id", 0) + 1
        self.disk["id"] = number
        packet = Packet(source=self.id, group=request.group, text=request.text)
        flood = Flood(packet=packet, id=number, ttl=request.ttl, link=request.link)
        self.hand_over(flood)
        for link in self.links:
            if self.is_limited(flood) or self.may_cross(flood, link):
                self.send(link, flood)

    def on_flood(self, sender: int, flood: Flood) -> None:
        if self.is_new(flood):
            self.hand_over(flood)
            if flood.ttl and not self.is_limited(flood):
                self.forward(flood, self.link_to[sender])

    def forward(self, flood: Flood, came_by: Link) -> None:
        flood.ttl -= 1
        for link in self.links:  # A host has no other link.
            if link is not came_by and self.may_cross(flood, link):
                self.send(link, flood)

    def is_new(self, flood: Flood) -> bool:
        name = flood.packet.source, flood.id
        new = name not in self.seen and flood.packet.source != self.id
        self.seen.add(name)
        return new

    def is_limited(self, flood: Flood) -> bool:
        return flood.packet.group == BROADCAST and not flood.link

    def may_cross(self, flood: Flood, link: Link) -> bool:
        return flood.ttl > threshold(link)

    def hand_over(self, flood: Flood) -> None:
        packet = flood.packet
        if packet.group != BROADCAST:
            self.deliver(packet)
        elif not flood.link or any(link.name == flood.link for link in self.links):
            self.report(Delivery(source=packet.source, group=BROADCAST, text=packet.text))
