"""One tree for all packets. A flood builds it: whoever reaches a node first is its parent."""

from partita.v1.routing.routing_pb2 import Packet
from partita.v1.routing.spanning_tree_pb2 import Answer, Explore

from .station import Station


class SpanningTree(Station):
    def start(self) -> None:
        self.round = 0
        self.branches: set[int] = set()
        """The parent and the children."""
        self.rerouted()

    def rerouted(self) -> None:
        if self.role == "core":
            # The others remember the round, even if the root restarts.
            number = self.disk.get("round", 0) + 1
            self.disk["round"] = number
            self.enter(number, None)

    def on_explore(self, sender: int, message: Explore) -> None:
        if message.round > self.round:
            self.send(sender, Answer(round=message.round))
            self.enter(message.round, sender)

    def enter(self, number: int, parent: int | None) -> None:
        self.round = number
        self.branches = {parent} if parent else set()
        for link in self.links:
            if parent not in link.members:
                self.send(link, Explore(round=number))

    def on_answer(self, sender: int, message: Answer) -> None:
        if message.round == self.round:
            self.branches.add(sender)

    def originate(self, packet: Packet) -> None:
        self.forward(packet, None)

    def on_packet(self, sender: int, packet: Packet) -> None:
        if sender in self.branches:
            self.deliver(packet)
            self.forward(packet, sender)

    def forward(self, packet: Packet, sender: int | None) -> None:
        for node in sorted(self.branches):
            if node != sender:
                self.send(node, packet)
