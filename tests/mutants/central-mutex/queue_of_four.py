"""liveness or ordering: The queue has room for four nodes, though all five can be in it."""

from _right import Right


class QueueOfFour(Right):
    def enqueue(self, node):
        if len(self.waiting) < 4:
            super().enqueue(node)
