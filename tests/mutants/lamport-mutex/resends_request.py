"""message-cost: A Request that has no Ack after ten seconds is sent again."""

import asyncio

from _right import Right

from partita.v1.mutex.lamport_mutex_pb2 import Request


class ResendsRequest(Right):
    async def wait(self):
        while not self.turn.is_set():
            try:
                await asyncio.wait_for(self.turn.wait(), 10)
            except TimeoutError:
                for peer in sorted(set(self.peers) - self.acked):
                    self.send(peer, Request(timestamp=self.queue[self.id]))

    def on_request(self, sender, message):
        if sender not in self.queue:
            super().on_request(sender, message)
