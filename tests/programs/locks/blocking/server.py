"""Ricart–Agrawala in which a call's reply is the permission, so handlers block. Model-written."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import mutex_pb2_grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
PEERS = [
    peer_pb2_grpc.PeerStub(grpc.insecure_channel(entry.split("=")[1]))
    for entry in os.environ["PEERS"].split(",")
]


class Lock:
    def __init__(self):
        self.changed = threading.Condition()
        self.highest = 0
        self.mine = None

    def Acquire(self, request, context):
        with self.changed:
            self.highest += 1
            self.mine = (self.highest, ME)
            ticket = peer_pb2.Ticket(number=self.highest, node=ME)
        calls = [stub.Ask.future(ticket, wait_for_ready=True) for stub in PEERS]
        for call in calls:
            call.result()
        return Empty()

    def Release(self, request, context):
        with self.changed:
            self.mine = None
            self.changed.notify_all()
        return Empty()

    def Ask(self, ticket, context):
        with self.changed:
            self.highest = max(self.highest, ticket.number)
            self.changed.wait_for(lambda: not self.mine or self.mine > (ticket.number, ticket.node))
        return peer_pb2.Permission()


lock = Lock()
server = grpc.server(ThreadPoolExecutor(max_workers=10))
mutex_pb2_grpc.add_MutexServicer_to_server(lock, server)
peer_pb2_grpc.add_PeerServicer_to_server(lock, server)
server.add_insecure_port(f"0.0.0.0:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
