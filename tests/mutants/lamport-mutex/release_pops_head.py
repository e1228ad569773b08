"""liveness or mutual-exclusion or ordering: Any Release removes the head of the queue."""

from _right import Right


class ReleasePopsHead(Right):
    def remove(self, node):
        self.queue.pop(self.first(), None)
