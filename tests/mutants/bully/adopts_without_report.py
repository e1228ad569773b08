"""agreement: A Heartbeat that corrects a late Coordinator changes the leader with no report."""

from _right import Right


class Mutant(Right):
    def adopt(self, leader):
        self.leader = leader
        if not self.electing:
            self.watch()
