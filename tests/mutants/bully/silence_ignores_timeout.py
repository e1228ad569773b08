"""termination: The leader counts as silent after 3 x heartbeat, however slow the links are."""

from _right import Right


class Mutant(Right):
    def silence(self):
        return 3 * self.heartbeat
