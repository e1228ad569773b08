"""Totally ordered multicast through one log, which is streamed to everyone. Model-written.

MISTAKE=impatient delivers a node's own messages at once, and not in their turn.
"""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import grpc
import multicast_pb2_grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

IMPATIENT = os.environ.get("MISTAKE") == "impatient"
ME = int(os.environ["NODE_ID"])
ADDRESSES = {ME: f"localhost:{os.environ['PORT']}"} | {
    int(node): address
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(",") if entry)
}
PRINTING = threading.Lock()


def deliver(line):
    report = {"origin": line.origin, "text": line.backwards[::-1].decode()}
    with PRINTING:
        print("REPORT Delivery", json.dumps(report))


class Server(multicast_pb2_grpc.GroupServicer, peer_pb2_grpc.LogServicer):
    def __init__(self):
        self.lines, self.grown = [], threading.Condition()
        self.keeper = peer_pb2_grpc.LogStub(grpc.insecure_channel(ADDRESSES[min(ADDRESSES)]))

    def Multicast(self, request, context):
        line = peer_pb2.Line(origin=ME, backwards=request.text.encode()[::-1])
        if IMPATIENT:
            deliver(line)
        self.keeper.Append(line, wait_for_ready=True)
        return Empty()

    def Append(self, request, context):
        with self.grown:
            self.lines.append(request)
            self.grown.notify_all()
        return peer_pb2.Nothing()

    def Follow(self, request, context):
        for index in count():
            with self.grown:
                while len(self.lines) <= index:
                    self.grown.wait()
            yield self.lines[index]


node, server = Server(), grpc.server(ThreadPoolExecutor(20))
multicast_pb2_grpc.add_GroupServicer_to_server(node, server)
peer_pb2_grpc.add_LogServicer_to_server(node, server)
server.add_insecure_port(ADDRESSES[ME])
server.start()
for line in node.keeper.Follow(peer_pb2.Nothing(), wait_for_ready=True):
    if not (IMPATIENT and line.origin == ME):
        deliver(line)
