"""termination: The leader counts as silent after 2 x timeout, however long heartbeat is."""

from _right import Right


class Mutant(Right):
    def silence(self):
        return 2 * self.timeout
