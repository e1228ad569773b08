"""termination: The handlers do nothing."""

from _right import Right


class Mutant(Right):
    def start(self):
        pass

    def elect(self, request):
        pass

    def on_candidate(self, sender, message):
        pass

    def on_elected(self, sender, message):
        pass
