"""Reliable multicast by negative acknowledgements: a receiver that sees a gap asks for it."""

import asyncio
from collections import Counter

from partita import Node
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest
from partita.v1.multicast.nack_multicast_pb2 import Data, Heartbeat, Nack


class NackMulticast(Node):
    def __init__(self) -> None:
        self.history: list[Data] = []  # Own messages. Nobody says when one may be dropped.
        self.delivered = Counter[int]()  # How many, by sender.
        self.highest = Counter[int]()  # The highest number received, by sender.
        self.held: dict[tuple[int, int], str] = {}  # By sender and number.

    async def start(self) -> None:
        while self.params["heartbeat"]:
            await asyncio.sleep(self.params["heartbeat"])
            if self.history:
                self.broadcast(Heartbeat(last=len(self.history)))

    def multicast(self, request: MulticastRequest) -> None:
        message = Data(number=len(self.history) + 1, text=request.text)
        self.history.append(message)
        self.broadcast(message)
        self.on_data(self.id, message)

    def on_data(self, sender: int, message: Data) -> None:
        if message.number <= self.delivered[sender]:
            return
        self.ask(sender, range(self.highest[sender] + 1, message.number))
        self.highest[sender] = max(self.highest[sender], message.number)
        self.held[sender, message.number] = message.text
        while (following := (sender, self.delivered[sender] + 1)) in self.held:
            self.delivered[sender] += 1
            self.report(Delivery(origin=sender, text=self.held.pop(following)))

    def on_heartbeat(self, sender: int, message: Heartbeat) -> None:
        """Asks for all that is missing: a loss at the end, or what a lost Nack asked for."""
        self.ask(sender, range(self.delivered[sender] + 1, message.last + 1))

    def ask(self, origin: int, numbers: range) -> None:
        if missing := [number for number in numbers if (origin, number) not in self.held]:
            self.send(origin, Nack(numbers=missing))

    def on_nack(self, sender: int, message: Nack) -> None:
        for number in message.numbers:
            self.send(sender, self.history[number - 1])
