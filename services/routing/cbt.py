"""CBT (RFC 2189): one two-way tree for each group, grown toward a core by acknowledged joins."""

from collections import defaultdict

from partita import Link
from partita.v1.routing.cbt_pb2 import (
    EchoReply,
    EchoRequest,
    Flush,
    JoinAck,
    JoinRequest,
    Quit,
    Tunnel,
)
from partita.v1.routing.routing_pb2 import Packet

from .rooted_station import RootedStation
from .soft_state import SoftState

JOIN_RETRY = 5
ECHO_INTERVAL = 60
GROUP_EXPIRY = 90


class Cbt(RootedStation):
    ROOT_ROLE = "core"
    HIGHEST_ID_WINS = False

    def start(self) -> None:
        # All by group. A parent has acknowledged this router's join, or is still being asked.
        self.parents: dict[int, int] = {}
        self.confirmed: SoftState[int, None] = SoftState(self.rejoin)
        self.retries: SoftState[int, None] = SoftState(self.send_join_request)
        self.children: defaultdict[int, set[int]] = defaultdict(set)
        self.waiting: defaultdict[int, set[int]] = defaultdict(set)
        self.echoes: SoftState[int, None] = SoftState(self.echo)  # By parent.
        super().start()

    def on_tree(self, group: int) -> bool:
        return self.is_root or group in self.confirmed

    # Data.

    def route(self, packet: Packet, sender: int | None) -> None:
        link = self.link_to[sender] if sender else None
        first = self.is_first_router(sender)
        if not self.on_tree(packet.group):
            if first:
                self.send_toward_root(Tunnel(packet=packet))
        elif first or link in self.tree_links(packet.group):
            self.spread(packet, link)

    def on_tunnel(self, sender: int, tunnel: Tunnel) -> None:
        if self.is_root:
            self.spread(tunnel.packet, None)
        else:
            self.send_toward_root(tunnel)

    def spread(self, packet: Packet, came_by: Link | None) -> None:
        if packet.source != self.id:
            self.deliver(packet)
        for link in self.tree_links(packet.group):
            if link is not came_by:
                self.send(link, packet)

    def tree_links(self, group: int) -> list[Link]:
        up = [] if self.is_root else [self.link_to[self.parents[group]]]
        joined = {self.link_to[child] for child in self.children[group]}
        return up + [
            link
            for link in self.links
            if (link in joined or self.has_members(link, group)) and self.serves(link)
        ]

    # Toward the core.

    def needs(self, group: int) -> bool:
        hosts = (self.has_members(link, group) and self.serves(link) for link in self.links)
        return bool(
            group in self.groups or self.children[group] or self.waiting[group] or any(hosts)
        )

    def update(self, group: int) -> None:
        """Leaves a parent that is not needed or not the next hop, and asks a new one."""
        next_hop = self.routes.get(self.root)
        if group in self.parents and not (self.needs(group) and self.parents[group] == next_hop):
            self.quit(group)
        if group not in self.parents and next_hop and self.needs(group):
            self.parents[group] = next_hop
            self.send_join_request(group)

    def send_join_request(self, group: int) -> None:
        self.send(self.parents[group], JoinRequest(group=group))
        self.retries.put(group, None, self.timer(JOIN_RETRY))

    def on_join_ack(self, sender: int, ack: JoinAck) -> None:
        if sender == self.parents.get(ack.group):
            self.retries.drop(ack.group)
            self.confirm(ack.group)
            self.adopt(ack.group)
            if sender not in self.echoes:
                self.echoes.put(sender, None, self.timer(ECHO_INTERVAL))

    def quit(self, group: int) -> None:
        self.send(self.parents[group], Quit(group=group))
        self.tear_down(group)

    def tear_down(self, group: int) -> None:
        del self.parents[group]
        self.confirmed.drop(group)
        self.retries.drop(group)
        for child in sorted(self.children.pop(group, ())):
            self.send(child, Flush(group=group))

    def on_flush(self, sender: int, flush: Flush) -> None:
        if sender == self.parents.get(flush.group) and self.on_tree(flush.group):
            self.tear_down(flush.group)
            self.update(flush.group)

    def members_changed(self) -> None:
        for group in sorted({*self.wanted_groups(), *self.parents, *self.waiting}):
            self.update(group)

    def rerouted(self) -> None:
        for neighbours in (*self.children.values(), *self.waiting.values()):
            neighbours -= self.lost
        super().rerouted()

    # Away from it.

    def on_join_request(self, sender: int, request: JoinRequest) -> None:
        self.waiting[request.group].add(sender)
        if self.on_tree(request.group):
            self.adopt(request.group)
        self.update(request.group)

    def adopt(self, group: int) -> None:
        for child in sorted(self.waiting.pop(group, ())):
            self.children[group].add(child)
            self.send(child, JoinAck(group=group))

    def on_quit(self, sender: int, message: Quit) -> None:
        self.children[message.group].discard(sender)
        self.waiting[message.group].discard(sender)
        self.update(message.group)

    # Keepalives.

    def echo(self, parent: int) -> None:
        if any(self.parents[group] == parent for group in self.confirmed):
            self.send(parent, EchoRequest())
            self.echoes.put(parent, None, self.timer(ECHO_INTERVAL))

    def on_echo_request(self, sender: int, request: EchoRequest) -> None:
        groups = sorted(group for group, children in self.children.items() if sender in children)
        self.send(sender, EchoReply(groups=groups))

    def on_echo_reply(self, sender: int, reply: EchoReply) -> None:
        for group in reply.groups:
            if sender == self.parents.get(group) and self.on_tree(group):
                self.confirm(group)

    def confirm(self, group: int) -> None:
        self.confirmed.put(group, None, self.timer(GROUP_EXPIRY) + self.params["round_trip"])

    def rejoin(self, group: int) -> None:
        self.quit(group)
        self.update(group)
