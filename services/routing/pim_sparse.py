"""PIM-SM (RFC 7761): members join toward a rendezvous point, and sources send to it."""

from partita import Link
from partita.v1.routing.pim_sparse_pb2 import Join, Prune, Register
from partita.v1.routing.routing_pb2 import Packet

from .rooted_station import RootedStation
from .soft_state import SoftState

JOIN_PERIOD = 60
JOIN_HOLD = 210
OVERRIDE = 2.5

Branch = tuple[int, Link]  # A group, and a link that has joined it.


class PimSparse(RootedStation):
    ROOT_ROLE = "rendezvous"
    HIGHEST_ID_WINS = True

    def start(self) -> None:
        self.upstreams: dict[int, int] = {}  # For each group, whom this router has joined.
        self.refreshes: SoftState[int, None] = SoftState(self.send_join)
        self.overrides: SoftState[int, None] = SoftState(self.send_join)
        self.joined: SoftState[Branch, None] = SoftState(self.drop_branch)
        self.pending: SoftState[Branch, None] = SoftState(self.drop_branch)
        super().start()

    # Data.

    def route(self, packet: Packet, sender: int | None) -> None:
        if self.is_first_router(sender):
            self.on_register(self.id, Register(packet=packet))
        elif sender and self.link_to[sender] is self.link_toward(self.root):
            self.send_down(packet)

    def on_register(self, sender: int, register: Register) -> None:
        if self.is_root:
            self.send_down(register.packet)
        else:
            self.send_toward_root(register)

    def send_down(self, packet: Packet) -> None:
        if packet.source != self.id:
            self.deliver(packet)
        for link in self.outgoing(packet.group):
            if not self.has_heard(link, packet):
                self.send(link, packet)

    def has_heard(self, link: Link, packet: Packet) -> bool:
        return packet.source in self.hosts and packet.source in link.members

    def outgoing(self, group: int) -> list[Link]:
        return [
            link
            for link in self.links
            if ((group, link) in self.joined or self.has_members(link, group)) and self.serves(link)
        ]

    # Toward the rendezvous point.

    def upstream(self) -> int | None:
        if link := self.link_toward(self.root):
            winner = self.designated(link)
            return self.routes[self.root] if winner == self.id else winner
        return None

    def update(self, group: int) -> None:
        """Joins, prunes or both, if this router's need or its upstream neighbour has changed."""
        old = self.upstreams.pop(group, None)
        new = self.upstream() if group in self.groups or self.outgoing(group) else None
        if old and old != new:
            self.send_prune(group, old)
        if new:
            self.upstreams[group] = new
            if new != old:
                self.send_join(group)

    def send_join(self, group: int) -> None:
        if upstream := self.upstreams.get(group):
            self.send(self.link_to[upstream], Join(group=group, upstream=upstream))
            self.refreshes.put(group, None, self.timer(JOIN_PERIOD))

    def send_prune(self, group: int, upstream: int) -> None:
        self.send(self.link_to[upstream], Prune(group=group, upstream=upstream))

    def members_changed(self) -> None:
        for group in sorted({*self.wanted_groups(), *self.upstreams, *(g for g, _ in self.joined)}):
            self.update(group)

    def rerouted(self) -> None:
        """Sends the Joins that still hold again, since one may have been lost."""
        before = dict(self.upstreams)
        super().rerouted()
        for group, upstream in before.items():
            if self.upstreams.get(group) == upstream:
                self.send_join(group)

    # Away from it.

    def on_join(self, sender: int, join: Join) -> None:
        if join.upstream == self.id:
            branch = join.group, self.link_to[sender]
            self.pending.drop(branch)
            self.joined.put(branch, None, self.timer(JOIN_HOLD))
            self.update(join.group)

    def on_prune(self, sender: int, prune: Prune) -> None:
        group = prune.group
        link = self.link_to[sender]
        branch = group, link
        if prune.upstream != self.id:
            if prune.upstream == self.upstreams.get(group) and group not in self.overrides:
                self.overrides.put(group, None, self.random.uniform(0, self.timer(OVERRIDE)))
        elif len(self.routers_on(link)) <= 1:
            self.drop_branch(branch)
        elif branch not in self.pending:
            self.pending.put(branch, None, self.timer(OVERRIDE) + self.params["round_trip"])

    def drop_branch(self, branch: Branch) -> None:
        group, _ = branch
        self.joined.drop(branch)
        self.update(group)
