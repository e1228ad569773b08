"""message-cost: Elect sends the node's id even if it is awake."""

from _right import Right


class Mutant(Right):
    def elect(self, request):
        self.pass_on(self.id)
