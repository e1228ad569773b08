"""agreement: Any node's Heartbeat is taken to show that the leader lives."""

from _right import Right


class Mutant(Right):
    def shows_life(self, sender):
        return True
