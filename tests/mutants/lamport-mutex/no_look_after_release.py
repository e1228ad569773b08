"""liveness: A node looks for its turn after an Ack, but not after a Release."""

from _right import Right


class NoLookAfterRelease(Right):
    def on_release(self, sender, message):
        self.observe(message.timestamp)
        self.remove(sender)
