"""Views from heartbeats. A node that is wrongly suspected comes back once it is heard again."""

import asyncio
from collections.abc import Sequence

from google.protobuf.message import Message

from partita import Node
from partita.v1.multicast.group_stack_pb2 import Heartbeat

from .layer import Layer

SILENT_BEATS = 4


class Membership(Layer):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.silence = dict.fromkeys(node.peers, 0)  # Own beats since each was last heard.
        self.highest = 1  # Of all view numbers seen.

    def start(self) -> None:
        node = self.node
        self.install(1, node.nodes)
        # A random start keeps the nodes from all beating at once.
        first_s = round(node.random.random() * node.params["heartbeat"], 3)
        asyncio.get_running_loop().call_later(first_s, self.beat)

    def beat(self) -> None:
        node = self.node
        alive = [each for each in node.nodes if self.silence.get(each, 0) < SILENT_BEATS]
        if alive[0] == node.id and (alive != self.members or self.highest > self.number):
            # Each node has numbers of its own, since several may think that they are the lowest.
            size = len(node.nodes)
            self.install((self.highest // size + 1) * size + node.nodes.index(node.id), alive)
        self.below.down(node.peers, Heartbeat(number=self.number, members=self.members))
        self.silence = {peer: beats + 1 for peer, beats in self.silence.items()}
        asyncio.get_running_loop().call_later(node.params["heartbeat"], self.beat)

    def up(self, sender: int, message: Message) -> None:
        if not isinstance(message, Heartbeat):
            self.above.up(sender, message)
            return
        self.silence[sender] = 0
        self.highest = max(self.highest, message.number)
        if message.number > self.number and self.node.id in message.members:
            self.install(message.number, message.members)

    def install(self, number: int, members: Sequence[int]) -> None:
        self.number = number
        self.members = list(members)
        self.highest = max(self.highest, number)
        self.above.view(number, members)
