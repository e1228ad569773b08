"""mutual-exclusion or ordering: The clock ignores the timestamps that the node sees."""

from _right import Right


class NoClockUpdate(Right):
    def observe(self, timestamp):
        pass
