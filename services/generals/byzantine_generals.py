"""Oral messages, OM(f): relay what you hear for f rounds, then take majorities of majorities."""

from itertools import permutations

from google.protobuf.empty_pb2 import Empty

from partita import Node
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order, Round, Sent

Path = tuple[int, ...]
RETREAT = False


class OralMessages(Node):
    def __init__(self) -> None:
        (self.commander,) = self.nodes_with("commander")
        self.heard: dict[Path, bool] = {}

    def command(self, request: Order) -> Sent:
        return Sent(count=self.tell((self.id,), request.attack))

    def on_relay(self, sender: int, message: Relay) -> None:
        self.heard[tuple(message.path)] = message.attack

    def end_round(self, request: Round) -> Sent:
        count = 0
        for relayers in permutations(self.outside((self.commander,)), request.number - 1):
            path = (self.commander, *relayers)
            count += self.tell((*path, self.id), self.heard.get(path, RETREAT))
        return Sent(count=count)

    def decide(self, request: Empty) -> Order:
        attack = self.value_of((self.commander,))
        self.heard.clear()
        return Order(attack=attack)

    def outside(self, path: Path) -> list[int]:
        """Returns the other generals that this order has not passed through."""
        return [peer for peer in self.peers if peer not in path]

    def tell(self, path: Path, attack: bool) -> int:
        receivers = self.outside(path)
        for to in receivers:
            self.send(to, Relay(path=path, attack=attack))
        return len(receivers)

    def value_of(self, path: Path) -> bool:
        """Returns what the path's last general is taken to have said, by a vote of the others."""
        votes = [self.heard.get(path, RETREAT)]
        if len(path) <= self.params["f"]:
            votes += [self.value_of((*path, other)) for other in self.outside(path)]
        return 2 * sum(votes) > len(votes)
