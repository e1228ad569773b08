"""A bully election with a new channel for each call. Model-written."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import election_pb2_grpc
import grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
TIMEOUT = float(os.environ["PARAM_TIMEOUT"])
HEARTBEAT = float(os.environ["PARAM_HEARTBEAT"])
PEERS = {
    int(node): address
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(","))
}
HIGHER = [node for node in PEERS if node > ME]
LOWER = [node for node in PEERS if node < ME]


def call(node, rpc):
    """Returns the reply, or None if the node is down."""
    with grpc.insecure_channel(PEERS[node]) as channel:
        try:
            stub = peer_pb2_grpc.PeerStub(channel)
            return getattr(stub, rpc)(peer_pb2.Caller(id=ME), timeout=TIMEOUT)
        except grpc.RpcError:
            return None


class Bully:
    def __init__(self):
        self.lock = threading.Lock()
        self.leader = None
        self.wanted = threading.Event()
        self.announced = threading.Event()
        self.calls = ThreadPoolExecutor(8)

    def ask(self, nodes, rpc):
        return list(self.calls.map(lambda node: call(node, rpc), nodes))

    def follow(self, leader):
        if leader != self.leader:
            print("REPORT Leader", json.dumps({"id": leader}))
        self.leader = leader

    def elect(self):
        while True:
            self.announced.clear()
            if all(reply is None for reply in self.ask(HIGHER, "Challenge")):
                with self.lock:
                    if self.announced.is_set():  # A higher node has just come up.
                        return
                    self.follow(ME)
                self.ask(LOWER, "Victory")
                return
            if self.announced.wait(3 * TIMEOUT):
                return

    def leader_is_gone(self):
        leader = self.leader
        if leader == ME:
            return False
        reply = call(leader, "Check")
        return reply is None or not reply.leading

    def run(self):
        self.elect()
        while True:
            if self.wanted.wait(HEARTBEAT) or self.leader_is_gone():
                self.wanted.clear()
                self.elect()

    def Elect(self, request, context):
        self.wanted.set()
        return Empty()

    def Challenge(self, request, context):
        self.wanted.set()
        return peer_pb2.Ack()

    def Victory(self, request, context):
        with self.lock:
            self.follow(request.id)
            self.announced.set()
        return peer_pb2.Ack()

    def Check(self, request, context):
        return peer_pb2.Ack(leading=self.leader == ME)


bully = Bully()
server = grpc.server(ThreadPoolExecutor(max_workers=10))
election_pb2_grpc.add_ElectionServicer_to_server(bully, server)
peer_pb2_grpc.add_PeerServicer_to_server(bully, server)
server.add_insecure_port(f"[::]:{os.environ['PORT']}")
server.start()
bully.run()
