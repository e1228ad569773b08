"""mutual-exclusion or ordering: An Ack that a later Request stood in for counts next time."""

from _right import Right


class LateAckCounts(Right):
    def on_request(self, sender, message):
        super().on_request(sender, message)
        if self.id in self.queue and message.timestamp > self.queue[self.id]:
            self.acked.add(sender)
            self.try_enter()
