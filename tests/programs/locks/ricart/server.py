"""Ricart–Agrawala with the lab's messages, on threads. Model-written."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import mutex_pb2_grpc
import ricart_agrawala_pb2 as pb
import ricart_agrawala_pb2_grpc as rpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
PEERS = {
    int(node): rpc.RicartAgrawalaStub(grpc.insecure_channel(address))
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(","))
}


def sender(context):
    return int(dict(context.invocation_metadata())["partita-sender"])


class Lock:
    def __init__(self):
        self.changed = threading.Condition()
        self.clock = 0
        self.mine = None
        self.inside = False
        self.missing = set()
        self.deferred = []
        self.outbox = ThreadPoolExecutor(16)

    def send(self, call, message):
        self.outbox.submit(call, message, timeout=5)

    def Acquire(self, request, context):
        with self.changed:
            self.clock += 1
            self.mine = (self.clock, ME)
            self.missing = set(PEERS)
            for stub in PEERS.values():
                self.send(stub.OnRequest, pb.Request(timestamp=self.clock))
            self.changed.wait_for(lambda: not self.missing)
            self.inside = True
        return Empty()

    def Release(self, request, context):
        with self.changed:
            self.mine, self.inside = None, False
            deferred, self.deferred = self.deferred, []
        for node in deferred:
            self.send(PEERS[node].OnReply, pb.Reply())
        return Empty()

    def OnRequest(self, request, context):
        node = sender(context)
        with self.changed:
            self.clock = max(self.clock, request.timestamp)
            if self.inside or (self.mine and self.mine < (request.timestamp, node)):
                self.deferred.append(node)
            else:
                self.send(PEERS[node].OnReply, pb.Reply())
        return Empty()

    def OnReply(self, request, context):
        with self.changed:
            self.missing.discard(sender(context))
            self.changed.notify_all()
        return Empty()


lock = Lock()
server = grpc.server(ThreadPoolExecutor(max_workers=10))
mutex_pb2_grpc.add_MutexServicer_to_server(lock, server)
rpc.add_RicartAgrawalaServicer_to_server(lock, server)
server.add_insecure_port(f"[::]:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
