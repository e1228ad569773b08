"""ABCAST, as in ISIS: every node proposes a stamp, and the origin makes the highest final."""

from dataclasses import dataclass

from partita import Node
from partita.v1.multicast.abcast_pb2 import Data, Final, Proposal
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest


@dataclass
class Entry:
    priority: tuple[int, int]  # A stamp, and its proposer to break ties.
    origin: int
    text: str
    deliverable: bool = False


class Abcast(Node):
    def __init__(self) -> None:
        self.clock = 0
        self.sent = 0
        self.queue: dict[tuple[int, int], Entry] = {}  # By origin and id.
        self.proposals: dict[int, list[tuple[int, int]]] = {}  # For own multicasts, by id.

    def multicast(self, request: MulticastRequest) -> None:
        self.sent += 1
        self.proposals[self.sent] = []
        message = Data(id=self.sent, text=request.text)
        self.broadcast(message)
        self.on_proposal(self.id, self.propose(self.id, message))

    def on_data(self, sender: int, message: Data) -> None:
        self.send(sender, self.propose(sender, message))

    def propose(self, origin: int, message: Data) -> Proposal:
        self.clock += 1
        self.queue[origin, message.id] = Entry((self.clock, self.id), origin, message.text)
        return Proposal(id=message.id, stamp=self.clock)

    def on_proposal(self, sender: int, message: Proposal) -> None:
        self.proposals[message.id].append((message.stamp, sender))
        if len(self.proposals[message.id]) == len(self.nodes):
            stamp, proposer = max(self.proposals.pop(message.id))
            final = Final(id=message.id, stamp=stamp, proposer=proposer)
            self.broadcast(final)
            self.on_final(self.id, final)

    def on_final(self, sender: int, message: Final) -> None:
        self.clock = max(self.clock, message.stamp)
        entry = self.queue[sender, message.id]
        entry.priority = message.stamp, message.proposer
        entry.deliverable = True
        self.deliver_from_head()

    def deliver_from_head(self) -> None:
        for name in sorted(self.queue, key=lambda name: self.queue[name].priority):
            head = self.queue[name]
            if not head.deliverable:
                break
            del self.queue[name]
            self.report(Delivery(origin=head.origin, text=head.text))
