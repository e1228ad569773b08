"""agreement or termination: Adopting a leader by Heartbeat leaves the electing flag set."""

from _right import Right


class Mutant(Right):
    def adopt(self, leader):
        self.name(leader)
        self.watch()
