"""mutual-exclusion or ordering or message-cost: Each release answers old deferrals again."""

from _right import Right


class StaleDeferred(Right):
    def forget_deferred(self):
        pass
