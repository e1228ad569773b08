"""The layers that hold packets back. Each counts on getting every packet once from below."""

from collections import Counter
from collections.abc import Sequence

from partita import Node
from partita.v1.multicast.group_stack_pb2 import Packet, Turn

from .layer import Layer


class Ordering(Layer):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.sent = 0
        self.passed = Counter[int]()  # By origin, how many packets have gone up.
        self.held: dict[tuple[int, int], Packet] = {}  # By origin and this layer's number.

    def release(self, origin: int, number: int) -> None:
        self.passed[origin] += 1
        self.above.up(origin, self.held.pop((origin, number)))


class Fifo(Ordering):
    def down(self, to: Sequence[int], packet: Packet) -> None:
        self.sent += 1
        packet.fifo_number = self.sent
        self.below.down(to, packet)

    def up(self, sender: int, packet: Packet) -> None:
        self.held[packet.origin, packet.fifo_number] = packet
        while (due := (packet.origin, self.passed[packet.origin] + 1)) in self.held:
            self.release(*due)


class Causal(Ordering):
    def down(self, to: Sequence[int], packet: Packet) -> None:
        self.sent += 1
        packet.vector.update({**self.passed, self.node.id: self.sent})
        self.below.down(to, packet)

    def up(self, sender: int, packet: Packet) -> None:
        self.held[packet.origin, packet.vector[packet.origin]] = packet
        while origin := next(filter(self.is_due, self.node.nodes), None):
            self.release(origin, self.passed[origin] + 1)

    def is_due(self, origin: int) -> bool:
        """Says whether the origin's next packet is here, and all of its causes have gone up."""
        packet = self.held.get((origin, self.passed[origin] + 1))
        return packet is not None and all(
            count <= self.passed[node] for node, count in packet.vector.items() if node != origin
        )


class Total(Ordering):
    """The lowest node gives turns as texts come up to it, which keeps any order from below."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.given = 0
        self.turns: dict[int, tuple[int, int]] = {}  # By place, the key in `held`.

    def down(self, to: Sequence[int], packet: Packet) -> None:
        self.sent += 1
        packet.total_number = self.sent
        self.below.down(to, packet)

    def up(self, sender: int, packet: Packet) -> None:
        node = self.node
        if packet.HasField("turn"):
            self.turns[packet.turn.place] = packet.turn.origin, packet.turn.total_number
        else:
            self.held[packet.origin, packet.total_number] = packet
            if node.id == node.nodes[0]:
                self.given += 1
                turn = Turn(
                    origin=packet.origin, total_number=packet.total_number, place=self.given
                )
                self.below.down(node.nodes, Packet(origin=node.id, turn=turn))
        while self.turns.get(place := self.passed.total() + 1) in self.held:
            self.release(*self.turns.pop(place))
