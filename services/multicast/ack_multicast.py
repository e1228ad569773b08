"""Reliable multicast by acknowledgements: the origin sends again until every peer has answered."""

import asyncio

from partita import Node
from partita.v1.multicast.ack_multicast_pb2 import Ack, Data
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest


class AckMulticast(Node):
    def __init__(self) -> None:
        self.sent = 0
        self.missing: dict[int, set[int]] = {}  # By number, the peers whose Ack has yet to come.
        self.seen: set[tuple[int, int]] = set()  # Origins and numbers.

    def multicast(self, request: MulticastRequest) -> None:
        self.sent += 1
        message = Data(number=self.sent, text=request.text)
        self.missing[message.number] = set(self.peers)
        self.broadcast(message)
        self.report(Delivery(origin=self.id, text=message.text))
        asyncio.create_task(self.retransmit(message))

    async def retransmit(self, message: Data) -> None:
        await asyncio.sleep(self.params["timeout"])
        while missing := self.missing[message.number]:
            targets = self.peers if self.params["retransmit"] == "group" else sorted(missing)
            for peer in targets:
                self.send(peer, message)
            await asyncio.sleep(self.params["timeout"])
        del self.missing[message.number]

    def on_data(self, sender: int, message: Data) -> None:
        self.send(sender, Ack(number=message.number))  # A copy too: the first Ack may be lost.
        if (sender, message.number) not in self.seen:
            self.seen.add((sender, message.number))
            self.report(Delivery(origin=sender, text=message.text))

    def on_ack(self, sender: int, message: Ack) -> None:
        if message.number in self.missing:
            self.missing[message.number].discard(sender)
