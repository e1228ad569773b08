"""Lamport's total order: deliver the lowest (stamp, origin) once every node has acknowledged it."""

from collections import defaultdict

from partita import Node
from partita.v1.multicast.lamport_multicast_pb2 import Ack, Data
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest


class LamportMulticast(Node):
    def __init__(self) -> None:
        self.clock = 0
        self.queue: dict[tuple[int, int], str] = {}  # By stamp and origin, as are the acks.
        self.acks: defaultdict[tuple[int, int], set[int]] = defaultdict(set)

    def multicast(self, request: MulticastRequest) -> None:
        self.clock += 1
        message = Data(stamp=self.clock, text=request.text)
        self.broadcast(message)
        self.on_data(self.id, message)

    def on_data(self, sender: int, message: Data) -> None:
        self.clock = max(self.clock, message.stamp) + 1
        self.queue[message.stamp, sender] = message.text
        ack = Ack(stamp=message.stamp, origin=sender)
        self.broadcast(ack)
        self.on_ack(self.id, ack)

    def on_ack(self, sender: int, message: Ack) -> None:
        self.acks[message.stamp, message.origin].add(sender)
        while self.queue:
            stamp, origin = min(self.queue)
            if len(self.acks[stamp, origin]) < len(self.nodes):
                break
            del self.acks[stamp, origin]
            self.report(Delivery(origin=origin, text=self.queue.pop((stamp, origin))))
