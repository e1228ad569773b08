"""Attiya, Bar-Noy and Dolev's register as an ordinary gRPC service, with one for each key.

Each call runs on a thread of its own, so one condition guards all of the state.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import abd_pb2 as pb
import abd_pb2_grpc as rpc
import grpc
import store_pb2
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
ADDRESSES = dict(peer.split("=") for peer in os.environ["PEERS"].split(",") if peer)
PEERS = {
    int(node): rpc.AbdStub(grpc.insecure_channel(address)) for node, address in ADDRESSES.items()
}
MAJORITY = (len(PEERS) + 1) // 2 + 1


def send(method: Any, message: Any) -> None:
    """Returns at once. The call has no deadline, so it waits for a partition to end."""
    call = method.future(message, metadata=[("partita-sender", str(ME))], wait_for_ready=True)
    call.add_done_callback(lambda call: None)  # grpcio cancels a call that nothing refers to.


def sender(context: grpc.ServicerContext) -> int:
    return int(dict(context.invocation_metadata())["partita-sender"])


def order(copy: pb.Copy) -> tuple[int, int]:
    return copy.tag.counter, copy.tag.writer


class Abd(rpc.RegisterServicer, rpc.AbdServicer):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.copies: dict[str, pb.Copy] = {}
        self.last_round = 0
        self.answers: dict[int, dict[int, pb.Copy]] = {}  # by round, and then by node

    # For a client.

    def Get(self, request: store_pb2.Request, context: grpc.ServicerContext) -> store_pb2.Result:
        with self.changed:
            newest = self.query(request.key)
            # Its write may have reached only a few nodes, which a later read can miss.
            self.update(request.key, newest)
        return store_pb2.Result(value=newest.value)

    def Put(self, request: store_pb2.Request, context: grpc.ServicerContext) -> store_pb2.Result:
        with self.changed:
            newest = self.query(request.key)
            # Another Put at this node may have taken a counter since the answers came.
            counter = max(newest.tag.counter, self.held(request.key).tag.counter) + 1
            tag = pb.Tag(counter=counter, writer=ME)
            self.update(request.key, pb.Copy(tag=tag, value=request.value))
        return store_pb2.Result()

    def query(self, key: str) -> pb.Copy:
        return max(self.ask("OnQuery", pb.Query(key=key), self.held(key)), key=order)

    def update(self, key: str, copy: pb.Copy) -> None:
        self.keep(key, copy)
        self.ask("OnUpdate", pb.Update(key=key, copy=copy), copy)

    def ask(self, method: str, message: pb.Query | pb.Update, own: pb.Copy) -> list[pb.Copy]:
        """Returns the answers of a majority. While it waits for them, the lock is free."""
        self.last_round += 1
        message.round = self.last_round
        self.answers[message.round] = answers = {ME: own}
        for stub in PEERS.values():
            send(getattr(stub, method), message)
        self.changed.wait_for(lambda: len(answers) >= MAJORITY)
        return list(self.answers.pop(message.round).values())

    def OnReply(self, request: pb.Reply, context: grpc.ServicerContext) -> Empty:
        self.count(request.round, sender(context), request.copy)
        return Empty()

    def OnAck(self, request: pb.Ack, context: grpc.ServicerContext) -> Empty:
        self.count(request.round, sender(context), pb.Copy())
        return Empty()

    def count(self, number: int, node: int, copy: pb.Copy) -> None:
        with self.changed:
            if number in self.answers:  # A round ends with answers still on their way.
                self.answers[number][node] = copy
                self.changed.notify_all()

    # As a replica.

    def OnQuery(self, request: pb.Query, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            copy = self.held(request.key)
        send(PEERS[sender(context)].OnReply, pb.Reply(round=request.round, copy=copy))
        return Empty()

    def OnUpdate(self, request: pb.Update, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.keep(request.key, request.copy)
        send(PEERS[sender(context)].OnAck, pb.Ack(round=request.round))
        return Empty()

    def held(self, key: str) -> pb.Copy:
        return self.copies.get(key, pb.Copy())

    def keep(self, key: str, copy: pb.Copy) -> None:
        self.copies[key] = max(self.held(key), copy, key=order)


if __name__ == "__main__":
    # Each Get or Put holds a thread while it waits, and the answers need threads too.
    store, server = Abd(), grpc.server(ThreadPoolExecutor(max_workers=1000))
    rpc.add_RegisterServicer_to_server(store, server)
    rpc.add_AbdServicer_to_server(store, server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    server.start()
    server.wait_for_termination()
