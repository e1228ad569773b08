"""message-cost: A Release goes to every node, and not just to the coordinator."""

from _right import Right

from partita.v1.mutex.central_mutex_pb2 import Release


class ReleaseToAll(Right):
    def release(self, request):
        for node in self.nodes:
            self.send(node, Release())
