"""liveness: A peer's next Request is dropped as a duplicate if it overtakes its Reply."""

from _right import Right


class AssumesFifo(Right):
    def start(self):
        super().start()
        self.ahead = set()

    def on_request(self, sender, message):
        if sender in self.ahead:
            return
        owes_reply = self.state == "waiting" and sender not in self.replied
        if owes_reply and not self.goes_before(message.timestamp, sender):
            self.ahead.add(sender)
        super().on_request(sender, message)

    def on_reply(self, sender, message):
        self.ahead.discard(sender)
        super().on_reply(sender, message)
