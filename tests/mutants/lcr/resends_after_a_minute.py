"""message-cost: A node sends its id again if no winner is known within a minute."""

import asyncio

from _right import Right


class Mutant(Right):
    done = False

    def pass_on(self, candidate):
        super().pass_on(candidate)
        if candidate == self.id:
            asyncio.get_running_loop().call_later(60, self.retry)

    def retry(self):
        if not self.done:
            self.pass_on(self.id)

    def announce(self, winner):
        self.done = True
        super().announce(winner)
