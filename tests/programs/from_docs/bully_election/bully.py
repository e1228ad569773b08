"""The bully election: threading.Timer, a channel for each call, and log lines as reports."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import peer_pb2
import peer_pb2_grpc

MY_ID = int(os.getenv("MY_ID", "1"))
TIMEOUT = int(os.getenv("TIMEOUT_MS", "500")) / 1000
PEERS = {int(p.split("=")[0]): p.split("=")[1] for p in os.getenv("PEERS", "").split(",") if p}
HIGHER = [p for p in PEERS if p > MY_ID]
LOWER = [p for p in PEERS if p not in HIGHER]

logging.basicConfig(level=logging.DEBUG, format=f"%(asctime)s %(levelname)s P{MY_ID}: %(message)s")


def call(peer, method):
    try:
        with grpc.insecure_channel(PEERS[peer]) as channel:
            stub = peer_pb2_grpc.PeerStub(channel)
            return getattr(stub, method)(peer_pb2.Id(id=MY_ID), timeout=2 * TIMEOUT)
    except grpc.RpcError as e:
        logging.warning("%s to %s failed: %s", method, peer, e.code().name)
        return None


def call_all(peers, method):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda peer: call(peer, method), peers))


class Bully(peer_pb2_grpc.PeerServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.leader = 0
        self.electing = False
        self.round = 0

    def start_election(self):
        with self.lock:
            if self.electing:
                return
            self.electing = True
            self.round += 1
            threading.Thread(target=self.elect, args=(self.round,), daemon=True).start()

    def elect(self, my_round):
        answers = call_all(HIGHER, "Election")
        with self.lock:
            if my_round != self.round:
                return
            if any(answer is not None for answer in answers):
                threading.Timer(3 * TIMEOUT, self.no_coordinator, [my_round]).start()
                return
            self.leader = MY_ID
            self.electing = False
            logging.info("I am the coordinator")
        call_all(LOWER, "Coordinator")

    def no_coordinator(self, my_round):
        with self.lock:
            if my_round != self.round:
                return
            self.electing = False
        self.start_election()

    def check_leader(self):
        leader = self.leader
        if leader not in (0, MY_ID):
            reply = call(leader, "Ping")
            if reply is None or reply.id != leader:
                self.start_election()
        threading.Timer(TIMEOUT, self.check_leader).start()

    def Election(self, request, context):
        self.start_election()
        return peer_pb2.Id(id=MY_ID)

    def Coordinator(self, request, context):
        with self.lock:
            self.leader = request.id
            self.electing = False
            self.round += 1
            logging.info("new coordinator is %d", request.id)
        return peer_pb2.Id(id=MY_ID)

    def Ping(self, request, context):
        return peer_pb2.Id(id=self.leader)


if __name__ == "__main__":
    node = Bully()
    server = grpc.server(ThreadPoolExecutor(max_workers=10))
    peer_pb2_grpc.add_PeerServicer_to_server(node, server)
    server.add_insecure_port(f"[::]:{os.getenv('PORT')}")
    server.start()
    node.start_election()
    node.check_leader()
    server.wait_for_termination()
