"""mutual-exclusion or ordering: Timestamps are real time, as if the nodes' clocks agreed."""

from _right import Right


class WallClock(Right):
    def tick(self):
        self.clock = int(self.now() * 1_000_000)
