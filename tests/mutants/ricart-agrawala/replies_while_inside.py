"""mutual-exclusion: A node defers only while it waits, and replies while it is inside."""

from _right import Right


class RepliesWhileInside(Right):
    def defers(self, timestamp, node):
        return self.state == "waiting" and self.goes_before(timestamp, node)
