"""Bellman-Ford with poisoned reverse. The poison also tells a router who needs its packets."""

from collections.abc import Iterable
from typing import NamedTuple

from google.protobuf.message import Message

from partita import Link
from partita.v1.routing.distance_vector_pb2 import Vector
from partita.v1.routing.routing_pb2 import Packet

from .soft_state import SoftState
from .station import Flow, MemberStation

FULL_UPDATE = 60
TRIGGERED_UPDATE = 5
EXPIRATION = 120


class Route(NamedTuple):
    distance: int
    hop: int


class Offer(NamedTuple):
    """A neighbour's last Vector, and its fields in a form that is quick to search."""

    vector: Vector
    distances: dict[int, int]
    poisoned: set[int]


NO_OFFER = Offer(Vector(), {}, set())


class DistanceVector(MemberStation):
    def start(self) -> None:
        self.table: dict[int, Route] = {}
        self.offers: SoftState[int, Offer] = SoftState(lambda router: self.recompute())
        self.timers: SoftState[str, None] = SoftState(self.time_is_up)
        self.news = False
        if self.role == "router":
            self.timers.put("full", None, self.timer(FULL_UPDATE))
            self.rerouted()

    def transmit(self, link: Link, message: Message) -> None:
        self.send(link, message)

    # Learning routes.

    def rerouted(self) -> None:
        """Sends Vectors even if the table stays as it is, since one may have been lost."""
        self.recompute()
        self.trigger()

    def on_vector(self, sender: int, vector: Vector) -> None:
        if self.role != "router":
            return
        old = new = self.offer_of(sender)
        if vector != old.vector:
            new = Offer(vector, dict(vector.distances.items()), set(vector.poisoned))
        self.offers.put(sender, new, self.timer(EXPIRATION))
        if new is not old:
            self.recompute({goal for goal, _ in old.distances.items() ^ new.distances.items()})

    def offer_of(self, router: int) -> Offer:
        return self.offers.get(router) or NO_OFFER

    def costs(self) -> list[tuple[int, int, dict[int, int]]]:
        """Returns each neighbour, its link's weight and its distances. A host offers itself."""
        return [
            (node, link.weight, {node: 0} if node in self.hosts else self.offer_of(node).distances)
            for link in self.links
            for node in self.neighbours_on(link)
        ]

    def recompute(self, goals: Iterable[int] | None = None) -> None:
        """Computes the routes to these ids again, or to all."""
        costs = self.costs()
        infinity = self.params["infinity"]
        changed = False
        if goals is None:
            goals = set(self.table).union(*(far for _, _, far in costs))
        for goal in goals:
            ways = [(weight + far[goal], hop) for hop, weight, far in costs if goal in far]
            distance, hop = min(ways, default=(infinity, 0))
            if distance >= infinity or goal == self.id:
                if goal in self.table:
                    del self.table[goal]
                    changed = True
            elif (distance, hop) != self.table.get(goal):
                self.table[goal] = Route(distance, hop)
                changed = True
        if changed:
            self.trigger()

    def next_hop(self, node: int) -> int | None:
        return self.table[node].hop if node in self.table else None

    # Telling them.

    def trigger(self) -> None:
        self.news = True
        if "hold" not in self.timers:
            self.timers.put("hold", None, self.timer(TRIGGERED_UPDATE))
            self.advertise()

    def time_is_up(self, timer: str) -> None:
        if timer == "full":
            self.timers.put("full", None, self.timer(FULL_UPDATE))
            self.full_update()
        elif self.news:
            self.trigger()

    def full_update(self) -> None:
        self.advertise()

    def advertise(self) -> None:
        self.news = False
        for link in filter(self.routers_on, self.links):
            self.transmit(link, self.vector_for(link))

    def vector_for(self, link: Link) -> Vector:
        distances = {self.id: 0}
        poisoned = []
        for goal, (distance, hop) in self.table.items():
            if hop in link.members:
                poisoned.append(goal)
            else:
                distances[goal] = distance
        return Vector(distances=distances, poisoned=poisoned)

    # Data.

    def route(self, packet: Packet, sender: int | None) -> None:
        if sender is not None:
            if not self.is_incoming(sender, packet.source):
                return
            self.deliver(packet)
        for link in self.outgoing(Flow(packet.source, packet.group)):
            self.transmit(link, packet)

    def is_incoming(self, sender: int, source: int) -> bool:
        link = self.link_toward(source)
        return link is not None and sender in link.members

    def outgoing(self, flow: Flow) -> list[Link]:
        return [
            link
            for link in self.links
            if (
                any(self.depends(router, flow) for router in self.routers_on(link))
                or self.has_members(link, flow.group)
            )
            and self.is_dominant(link, flow.source)
        ]

    def depends(self, router: int, flow: Flow) -> bool:
        return flow.source in self.offer_of(router).poisoned

    def is_dominant(self, link: Link, source: int) -> bool:
        """Says whether this router forwards on a link: the nearest does, then the lowest id."""
        if source == self.id:
            return True
        if self.link_toward(source) in (None, link):
            return False
        own = self.table[source].distance, self.id
        infinity = self.params["infinity"]
        return all(
            own < (self.offer_of(router).distances.get(source, infinity), router)
            for router in self.routers_on(link)
        )
