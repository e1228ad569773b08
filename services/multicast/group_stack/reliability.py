"""The layers that see to it that a packet reaches each node, once."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from copy import copy

from partita import Node
from partita.v1.multicast.group_stack_pb2 import Packet

from .layer import Layer


class Reliability(Layer):
    """Makes each link reliable: sends until acknowledged, and passes up only the first copy."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.sent = Counter[int]()
        self.unacked: dict[tuple[int, int], Packet] = {}  # By peer and link number.
        self.timer: asyncio.TimerHandle | None = None
        self.seen: set[tuple[int, int]] = set()
        self.members: Sequence[int] = node.nodes

    def down(self, to: Sequence[int], packet: Packet) -> None:
        for peer in to:
            self.sent[peer] += 1
            numbered = copy(packet)
            numbered.link_number = self.sent[peer]
            self.unacked[peer, numbered.link_number] = numbered
            self.transmit(peer, numbered)
        self.set_timer()

    def transmit(self, peer: int, packet: Packet) -> None:
        if peer in self.members:  # The others' packets wait: they may only have been slow.
            self.below.down([peer], packet)

    def set_timer(self) -> None:
        if self.unacked and not self.timer:
            loop = asyncio.get_running_loop()
            self.timer = loop.call_later(self.node.params["retry"], self.retry, list(self.unacked))

    def retry(self, overdue: list[tuple[int, int]]) -> None:
        for peer, number in overdue:
            if (peer, number) in self.unacked:
                self.transmit(peer, self.unacked[peer, number])
        self.timer = None
        self.set_timer()

    def up(self, sender: int, packet: Packet) -> None:
        if packet.ack:
            self.unacked.pop((sender, packet.ack), None)
            return
        self.below.down([sender], Packet(ack=packet.link_number))
        if (sender, packet.link_number) not in self.seen:
            self.seen.add((sender, packet.link_number))
            self.above.up(sender, packet)

    def view(self, number: int, members: Sequence[int]) -> None:
        self.members = members
        self.above.view(number, members)


class Relay(Layer):
    """Passes the first copy on to whoever may lack it, so that all nodes get it or none."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.sent = 0
        self.seen: set[tuple[int, int]] = set()  # Origins and relay numbers.

    def down(self, to: Sequence[int], packet: Packet) -> None:
        self.sent += 1
        packet.relay_number = self.sent
        self.below.down(to, packet)

    def up(self, sender: int, packet: Packet) -> None:
        if (packet.origin, packet.relay_number) not in self.seen:
            self.seen.add((packet.origin, packet.relay_number))
            others = [peer for peer in self.node.peers if peer not in (sender, packet.origin)]
            self.below.down(others, packet)
            self.above.up(sender, packet)


class Loopback(Layer):
    """Turns a node's own copy round, so that the layers above treat it like any other."""

    def down(self, to: Sequence[int], packet: Packet) -> None:
        own = self.node.id
        self.below.down([peer for peer in to if peer != own], packet)
        if own in to:
            asyncio.get_running_loop().call_soon(self.above.up, own, packet)
