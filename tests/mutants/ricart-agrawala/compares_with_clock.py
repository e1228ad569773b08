"""mutual-exclusion or ordering: A Request is compared with the clock, which has moved on."""

from _right import Right


class ComparesWithClock(Right):
    def goes_before(self, timestamp, node):
        return (self.clock, self.id) < (timestamp, node)
