"""mutual-exclusion or liveness: Equal timestamps stay in the order of their arrival."""

from _right import Right


class NoTieBreak(Right):
    def rank(self, node):
        return self.queue[node]
