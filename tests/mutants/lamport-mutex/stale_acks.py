"""mutual-exclusion or ordering: The Acks of the first request count for every later one."""

from _right import Right


class StaleAcks(Right):
    def forget_acks(self):
        pass
