"""mutual-exclusion or ordering: From the last Reply until Acquire wakes, nothing is deferred."""

from _right import Right


class IdleAfterLastReply(Right):
    async def on_reply(self, sender, message):
        super().on_reply(sender, message)
        if self.enough():
            self.state = "idle"
