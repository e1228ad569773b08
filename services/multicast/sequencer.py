"""Total order by a sequencer: one fixed coordinator numbers every multicast."""

from partita import Node
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest
from partita.v1.multicast.sequencer_pb2 import Data, Order


class Sequencer(Node):
    def __init__(self) -> None:
        self.sent = 0
        self.numbered = 0  # By the coordinator.
        self.delivered = 0
        self.texts: dict[tuple[int, int], str] = {}  # By origin and id.
        self.order: dict[int, tuple[int, int]] = {}  # The origin and id of each number.

    def multicast(self, request: MulticastRequest) -> None:
        self.sent += 1
        message = Data(id=self.sent, text=request.text)
        self.broadcast(message)
        self.on_data(self.id, message)

    def on_data(self, sender: int, message: Data) -> None:
        self.texts[sender, message.id] = message.text
        if self.role == "coordinator":
            self.numbered += 1
            order = Order(number=self.numbered, origin=sender, id=message.id)
            self.broadcast(order)
            self.on_order(self.id, order)
        self.deliver()

    def on_order(self, sender: int, message: Order) -> None:
        self.order[message.number] = message.origin, message.id
        self.deliver()

    def deliver(self) -> None:
        while self.order.get(self.delivered + 1) in self.texts:
            self.delivered += 1
            origin, id = self.order.pop(self.delivered)
            self.report(Delivery(origin=origin, text=self.texts.pop((origin, id))))
