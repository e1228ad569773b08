from google.protobuf.empty_pb2 import Empty
from plumbing import sender_of, serve

from partita.v1.mutex.mutex_pb2_grpc import MutexServicer
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request
from partita.v1.mutex.ricart_agrawala_pb2_grpc import RicartAgrawalaServicer, RicartAgrawalaStub


class Solution(MutexServicer, RicartAgrawalaServicer):
    def __init__(self, host):
        self.host = host
        self.stubs = {peer: RicartAgrawalaStub(host.channel(peer)) for peer in host.peers}
        self.clock = 0
        self.mine = 0  # The timestamp of this node's request, or 0 if it has none.
        self.missing = set()
        self.deferred = []

    def Acquire(self, request, context):
        self.mine = self.clock = self.clock + 1
        self.missing = set(self.stubs)
        for stub in self.stubs.values():
            stub.OnRequest(Request(timestamp=self.mine))
        self.host.wait_until(lambda: not self.missing)
        return Empty()

    def Release(self, request, context):
        self.mine = 0
        while self.deferred:
            self.stubs[self.deferred.pop()].OnReply(Reply())
        return Empty()

    def OnRequest(self, request, context):
        sender = sender_of(context)
        self.clock = max(self.clock, request.timestamp)
        first = (self.mine, self.host.id) < (request.timestamp, sender)
        if self.mine and (not self.missing or first):
            self.deferred.append(sender)
        else:
            self.stubs[sender].OnReply(Reply())
        return Empty()

    def OnReply(self, request, context):
        self.missing.discard(sender_of(context))
        return Empty()


if __name__ == "__main__":
    serve(Solution)
