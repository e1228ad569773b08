"""ordering: The queue is served by id."""

from _right import Right


class LowestIdFirst(Right):
    def dequeue(self):
        self.waiting.sort()
        return super().dequeue()
