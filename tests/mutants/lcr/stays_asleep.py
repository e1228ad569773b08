"""termination: A sleeping node drops a lower Candidate and does not stand itself."""

from _right import Right


class Mutant(Right):
    def on_lower(self):
        pass
