"""mutual-exclusion or ordering: Timestamps are real time, as if the nodes' clocks agreed."""

from _right import Right


class WallClock(Right):
    def observe(self, timestamp):
        pass

    async def acquire(self, request):
        self.clock = int(self.now() * 1_000_000)
        await super().acquire(request)
