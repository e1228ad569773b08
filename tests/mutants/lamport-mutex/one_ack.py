"""mutual-exclusion or ordering: One Ack is taken for all, which holds only with two nodes."""

from _right import Right


class OneAck(Right):
    def acknowledged(self):
        return bool(self.acked)
