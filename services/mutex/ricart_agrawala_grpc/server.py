"""Ricart–Agrawala as an ordinary gRPC service: ask everyone, and answer latecomers on the way out.

Each call runs on a thread of its own, so one condition guards all of the state.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import mutex_pb2
import mutex_pb2_grpc
import ricart_agrawala_pb2 as pb
import ricart_agrawala_pb2_grpc as rpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
ADDRESSES = dict(peer.split("=") for peer in os.environ["PEERS"].split(",") if peer)
PEERS = {
    int(node): rpc.RicartAgrawalaStub(grpc.insecure_channel(address))
    for node, address in ADDRESSES.items()
}
OUTBOX = ThreadPoolExecutor(16)


def send(method: Any, message: Any) -> None:
    """Returns at once. Two nodes that called each other under their locks would wait for ever."""
    OUTBOX.submit(method, message, metadata=[("partita-sender", str(ME))], wait_for_ready=True)


def sender(context: grpc.ServicerContext) -> int:
    return int(dict(context.invocation_metadata())["partita-sender"])


class RicartAgrawala(mutex_pb2_grpc.MutexServicer, rpc.RicartAgrawalaServicer):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.clock = 0
        self.mine: tuple[int, int] | None = None  # (timestamp, id) while waiting or inside
        self.inside = False
        self.missing: set[int] = set()
        self.deferred: list[int] = []

    def Acquire(self, request: mutex_pb2.AcquireRequest, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.clock += 1
            self.mine = (self.clock, ME)
            self.missing = set(PEERS)
            for stub in PEERS.values():
                send(stub.OnRequest, pb.Request(timestamp=self.clock))
            self.changed.wait_for(lambda: not self.missing)
            self.inside = True
        return Empty()

    def Release(self, request: mutex_pb2.ReleaseRequest, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.mine, self.inside = None, False
            deferred, self.deferred = self.deferred, []
        for node in deferred:
            send(PEERS[node].OnReply, pb.Reply())
        return Empty()

    def OnRequest(self, request: pb.Request, context: grpc.ServicerContext) -> Empty:
        node = sender(context)
        with self.changed:
            self.clock = max(self.clock, request.timestamp)
            if self.inside or (self.mine and self.mine < (request.timestamp, node)):
                self.deferred.append(node)
            else:
                send(PEERS[node].OnReply, pb.Reply())
        return Empty()

    def OnReply(self, request: pb.Reply, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.missing.discard(sender(context))
            self.changed.notify_all()
        return Empty()


if __name__ == "__main__":
    lock, server = RicartAgrawala(), grpc.server(ThreadPoolExecutor(max_workers=10))
    mutex_pb2_grpc.add_MutexServicer_to_server(lock, server)
    rpc.add_RicartAgrawalaServicer_to_server(lock, server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    server.start()
    server.wait_for_termination()
