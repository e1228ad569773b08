"""termination: The winner passes its own Elected on."""

from _right import Right


class Mutant(Right):
    def on_elected(self, sender, message):
        self.announce(message.id)
