"""agreement: A node that wakes as max(self.nodes) takes itself for the winner."""

from _right import Right


class Mutant(Right):
    def wake(self):
        if not self.awake and self.id == max(self.nodes):
            self.awake = True
            self.announce(self.id)
        super().wake()
