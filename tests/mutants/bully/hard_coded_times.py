"""agreement or termination: The two parameters are fixed at 1 and 0.5 seconds."""

from _right import Right


class Mutant(Right):
    def boot(self):
        self.timeout, self.heartbeat = 1.0, 0.5
        super().boot()
