"""mutual-exclusion: The event is never cleared, so the first Grant serves for every entry."""

from _right import Right


class StaleGrant(Right):
    def reset(self):
        pass
