"""mutual-exclusion or ordering: The lock stays marked free when it passes to the next node."""

from _right import Right

from partita.v1.mutex.central_mutex_pb2 import Grant


class FreeInBetween(Right):
    def on_release(self, sender, message):
        self.holder = None
        if self.waiting:
            self.send(self.dequeue(), Grant())
