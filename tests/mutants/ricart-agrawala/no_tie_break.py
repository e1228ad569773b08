"""liveness: On equal timestamps each node defers the other."""

from _right import Right


class NoTieBreak(Right):
    def goes_before(self, timestamp, node):
        return self.stamp <= timestamp
