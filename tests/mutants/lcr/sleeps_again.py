"""message-cost: A node sleeps again after Elected, so a late Elect starts a second election."""

from _right import Right


class Mutant(Right):
    def on_elected(self, sender, message):
        super().on_elected(sender, message)
        self.awake = False
