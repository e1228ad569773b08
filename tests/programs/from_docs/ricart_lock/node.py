"""Ricart-Agrawala with the lab's messages: variables, logging, a Condition and futures."""

import logging
import os
import threading
from concurrent import futures
from enum import Enum

import grpc
import mutex_pb2_grpc
import ricart_agrawala_pb2 as pb
import ricart_agrawala_pb2_grpc as rpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(threadName)s] %(message)s")
log = logging.getLogger(f"node{ME}")


class State(Enum):
    RELEASED = 0
    WANTED = 1
    HELD = 2


def sender(context):
    return int(dict(context.invocation_metadata())["partita-sender"])


class Node(mutex_pb2_grpc.MutexServicer, rpc.RicartAgrawalaServicer):
    def __init__(self, peers):
        self.stubs = {
            peer: rpc.RicartAgrawalaStub(grpc.insecure_channel(address))
            for peer, address in peers.items()
        }
        self.cv = threading.Condition()
        self.state = State.RELEASED
        self.clock = 0
        self.stamp = 0
        self.replies = set()
        self.deferred = []
        self.in_flight = set()

    def send(self, method, message):
        call = method.future(message, wait_for_ready=True)
        self.in_flight.add(call)  # gRPC cancels a future that nobody holds.
        call.add_done_callback(self.in_flight.discard)

    def Acquire(self, request, context):
        with self.cv:
            self.clock += 1
            self.stamp = self.clock
            self.state = State.WANTED
            self.replies = set()
            for stub in self.stubs.values():
                self.send(stub.OnRequest, pb.Request(timestamp=self.stamp))
            while len(self.replies) < len(self.stubs):
                self.cv.wait()
            self.state = State.HELD
        log.info("entering with timestamp %d", self.stamp)
        return Empty()

    def Release(self, request, context):
        with self.cv:
            self.state = State.RELEASED
            waiting, self.deferred = self.deferred, []
        for peer in waiting:
            self.send(self.stubs[peer].OnReply, pb.Reply())
        return Empty()

    def OnRequest(self, request, context):
        peer = sender(context)
        with self.cv:
            self.consider(peer, request.timestamp)
        return Empty()

    def consider(self, peer, timestamp):
        self.clock = max(self.clock, timestamp)
        mine_first = (self.stamp, ME) < (timestamp, peer)
        if self.state is State.HELD or (self.state is State.WANTED and mine_first):
            log.info("deferring %d", peer)
            self.deferred.append(peer)
        else:
            self.send(self.stubs[peer].OnReply, pb.Reply())

    def OnReply(self, request, context):
        with self.cv:
            self.replies.add(sender(context))
            self.cv.notify_all()
        return Empty()


def serve():
    peers = {}
    for entry in os.environ["PEERS"].split(","):
        peer, address = entry.split("=")
        peers[int(peer)] = address
    node = Node(peers)
    server = grpc.server(futures.ThreadPoolExecutor(max_workers=10))
    mutex_pb2_grpc.add_MutexServicer_to_server(node, server)
    rpc.add_RicartAgrawalaServicer_to_server(node, server)
    server.add_insecure_port("[::]:" + os.environ["PORT"])
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    serve()
