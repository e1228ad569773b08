"""agreement or termination: After an Answer, a node waits for a Coordinator for ever."""

from _right import Right


class Mutant(Right):
    def await_coordinator(self):
        self.cancel()
