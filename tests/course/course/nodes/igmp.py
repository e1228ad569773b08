import asyncio

from course.protos.igmp_pb2 import Listening, Membership, Query
from partita import Node


class Igmp(Node):
    def __init__(self):
        self.groups, self.timers = set(), {}

    async def start(self):
        if self.role == "router":
            await asyncio.sleep(0.2)
            for lan in self.links:
                self.send(lan, Query())

    def join(self, request):
        self.groups.add(request.group)
        self.announce(request.group)

    def announce(self, group):
        self.send(self.links[0], Membership(group=group))

    def on_query(self, sender, message):
        for group in self.groups:
            wait_s = self.random.uniform(0, 0.3)
            self.timers[group] = asyncio.get_running_loop().call_later(wait_s, self.announce, group)

    def on_membership(self, sender, message):
        if self.role == "router":
            (lan,) = (link for link in self.links if sender in link.members)
            self.report(Listening(lan=lan.name, group=message.group))
        elif message.group in self.timers:
            self.timers.pop(message.group).cancel()
