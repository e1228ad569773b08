"""agreement or termination: A node that boots holds no election."""

from _right import Right


class Mutant(Right):
    def boot(self):
        pass
