"""ordering: The coordinator puts its own Request at the head of the queue."""

from _right import Right


class OwnRequestFirst(Right):
    def enqueue(self, node):
        self.waiting.insert(0 if node == self.id else len(self.waiting), node)
