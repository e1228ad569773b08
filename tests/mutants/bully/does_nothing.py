"""termination: The handlers do nothing."""

from _right import Right


class Mutant(Right):
    def start(self):
        pass

    def elect(self, request):
        pass

    def on_election(self, sender, message):
        pass

    def on_answer(self, sender, message):
        pass

    def on_coordinator(self, sender, message):
        pass

    def on_heartbeat(self, sender, message):
        pass
