"""ordering: A Request that overtakes its sender's Release is queued only after that Release."""

from _right import Right


class EarlyRequestSetAside(Right):
    early = False

    def enqueue(self, node):
        if node == self.holder:
            self.early = True
        else:
            super().enqueue(node)

    def on_release(self, sender, message):
        if self.early:
            self.early = False
            self.waiting.append(sender)
        super().on_release(sender, message)
