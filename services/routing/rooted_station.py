"""What the protocols with one shared tree for each group have in common."""

from google.protobuf.message import Message

from partita import Link
from partita.v1.routing.shared_tree_pb2 import Hello

from .station import MemberStation


class RootedStation(MemberStation):
    """A station that knows the root of all trees, and elects each LAN's router closest to it.

    A protocol adds `route`, and `members_changed`, which also hears of new routes and elections.
    """

    ROOT_ROLE: str
    HIGHEST_ID_WINS: bool

    def __init__(self) -> None:
        super().__init__()
        (self.root,) = self.nodes_with(self.ROOT_ROLE)
        self.is_root = self.id == self.root
        self.rivals: dict[int, int] = {}  # How far each router on a LAN is from the root.

    def start(self) -> None:
        if not self.is_host:
            self.say_hello()

    def rerouted(self) -> None:
        self.say_hello()
        self.members_changed()

    def own_distance(self) -> int | None:
        return 0 if self.is_root else self.distances.get(self.root)

    def say_hello(self) -> None:
        distance = self.own_distance()
        for link in self.links:
            if link.shared and self.routers_on(link):
                self.send(link, Hello(distance=distance, unreachable=distance is None))

    def on_hello(self, sender: int, hello: Hello) -> None:
        if self.is_host:
            return
        if hello.unreachable:
            self.rivals.pop(sender, None)
        else:
            self.rivals[sender] = hello.distance
        self.members_changed()

    def designated(self, link: Link) -> int | None:
        """Returns a link's designated router. Off a LAN it is this one, if that has a route."""
        far = {node: self.rivals[node] for node in self.routers_on(link) if node in self.rivals}
        if (own := self.own_distance()) is not None:
            far[self.id] = own
        by_id = sorted(far, reverse=self.HIGHEST_ID_WINS)
        return min(by_id, key=lambda router: far[router], default=None)

    def serves(self, link: Link) -> bool:
        """Says whether this router is the one that connects a link with the root."""
        return link is not self.link_toward(self.root) and self.designated(link) == self.id

    def is_first_router(self, sender: int | None) -> bool:
        """Says whether a packet from that sender enters the network here."""
        return sender is None or (sender in self.hosts and self.serves(self.link_to[sender]))

    def send_toward_root(self, message: Message) -> None:
        if self.root in self.routes:
            self.send(self.routes[self.root], message)
