"""mutual-exclusion or ordering: A Release stands in for an Ack, whatever its timestamp."""

from _right import Right


class AnyMessageAcks(Right):
    def on_release(self, sender, message):
        self.acked.add(sender)
        super().on_release(sender, message)
