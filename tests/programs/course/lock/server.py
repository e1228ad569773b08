"""A model-written lock with a course's own API. The others pass each call on to the lowest id."""

import os
import threading
from concurrent import futures

import grpc
import lock_pb2
import lock_pb2_grpc
import prometheus_client

PEERS = dict(peer.split("=") for peer in os.environ["PEERS"].split(","))
LEADER = min([os.environ["NODE_ID"], *PEERS], key=int)
TICKETS = prometheus_client.Counter("tickets_total", "Tickets given out.", ["lock"])


class Keeper(lock_pb2_grpc.LocksServicer):
    def __init__(self):
        self.turns = threading.Condition()
        self.issued, self.serving = 0, 1

    def Lock(self, request, context):
        with self.turns:
            TICKETS.labels(request.lock).inc()
            self.issued += 1
            mine = self.issued
            self.turns.wait_for(lambda: self.serving == mine)
        return lock_pb2.Ticket(number=mine)

    def Unlock(self, request, context):
        with self.turns:
            if request.number != self.serving:
                return lock_pb2.Verdict(accepted=False)
            self.serving += 1
            self.turns.notify_all()
        return lock_pb2.Verdict(accepted=True)


class Relay(lock_pb2_grpc.LocksServicer):
    def __init__(self):
        self.keeper = lock_pb2_grpc.LocksStub(grpc.insecure_channel(PEERS[LEADER]))

    def Lock(self, request, context):
        return self.keeper.Lock(request, wait_for_ready=True)

    def Unlock(self, request, context):
        return self.keeper.Unlock(request, wait_for_ready=True)


if port := os.environ.get("METRICS_PORT"):
    prometheus_client.start_http_server(int(port), "127.0.0.1")
server = grpc.server(futures.ThreadPoolExecutor(16))
lock_pb2_grpc.add_LocksServicer_to_server(Relay() if LEADER in PEERS else Keeper(), server)
server.add_insecure_port(f"127.0.0.1:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
