"""mutual-exclusion: The coordinator takes the lock back from a holder after five minutes."""

import asyncio

from _right import Right


class LeaseOfFiveMinutes(Right):
    timer = None

    def grant(self, node):
        super().grant(node)
        self.timer = asyncio.get_running_loop().call_later(300, self.on_release, node, None)

    def on_release(self, sender, message):
        if sender == self.holder:
            self.timer.cancel()
            super().on_release(sender, message)
