"""mutual-exclusion or ordering: Timestamps are compared as text, so 10 comes before 9."""

from _right import Right


class StampsAsText(Right):
    def rank(self, node):
        return str(self.queue[node]), node
