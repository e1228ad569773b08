"""mutual-exclusion or ordering: Timestamps are compared as text, so 10 comes before 9."""

from _right import Right


class StampsAsText(Right):
    def goes_before(self, timestamp, node):
        return (str(self.stamp), self.id) < (str(timestamp), node)
