"""ordering: The coordinator puts its own client, without a message, at the head of the queue."""

from _right import Right


class OwnClientFirst(Right):
    def ask(self):
        if self.id != self.coordinator:
            super().ask()
        elif self.holder is None:
            self.grant(self.id)
        else:
            self.waiting.insert(0, self.id)
