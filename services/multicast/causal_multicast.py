"""Causal multicast (CBCAST): a message waits for all that its sender had delivered."""

from collections import Counter
from collections.abc import Mapping

from partita import Node
from partita.v1.multicast.causal_multicast_pb2 import Data
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest


class CausalMulticast(Node):
    def __init__(self) -> None:
        self.vector = Counter[int]()  # The ordered multicasts delivered here, by sender.
        self.held: list[tuple[int, Data]] = []

    def multicast(self, request: MulticastRequest) -> None:
        if request.unordered:
            self.broadcast(Data(text=request.text, unordered=True))
        else:
            self.vector[self.id] += 1
            self.broadcast(Data(vector=self.vector, text=request.text))
        self.report(Delivery(origin=self.id, text=request.text))

    def on_data(self, sender: int, message: Data) -> None:
        if message.unordered:
            self.report(Delivery(origin=sender, text=message.text))
            return
        self.held.append((sender, message))
        while ready := self.first_deliverable():
            self.held.remove(ready)
            origin, data = ready
            self.vector[origin] += 1
            self.report(Delivery(origin=origin, text=data.text))

    def first_deliverable(self) -> tuple[int, Data] | None:
        for sender, message in self.held:
            if self.is_deliverable(sender, message.vector):
                return sender, message
        return None

    def is_deliverable(self, sender: int, stamp: Mapping[int, int]) -> bool:
        is_next = stamp[sender] == self.vector[sender] + 1
        has_causes = all(stamp[node] <= self.vector[node] for node in stamp if node != sender)
        return is_next and has_causes
