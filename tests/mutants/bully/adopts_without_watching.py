"""agreement or termination: A leader adopted by Heartbeat is watched only from the next one."""

from _right import Right


class Mutant(Right):
    def adopt(self, leader):
        self.follow(leader)
        self.cancel()
