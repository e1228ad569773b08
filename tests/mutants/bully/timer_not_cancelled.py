"""termination: The wait for a Coordinator is never cancelled, and starts a new election."""

import asyncio

from _right import Right


class Mutant(Right):
    def await_coordinator(self):
        self.cancel()
        asyncio.get_running_loop().call_later(2 * self.timeout, self.ask)
