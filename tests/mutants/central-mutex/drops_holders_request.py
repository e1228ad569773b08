"""liveness: A Request that overtakes its sender's Release is dropped as a duplicate."""

from _right import Right


class DropsHoldersRequest(Right):
    def enqueue(self, node):
        if node != self.holder:
            super().enqueue(node)
