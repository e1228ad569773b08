"""message-cost: A node sends its own id for every lower Candidate."""

from _right import Right


class Mutant(Right):
    def on_lower(self):
        self.pass_on(self.id)
