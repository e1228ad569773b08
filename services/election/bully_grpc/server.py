"""The bully election as an ordinary gRPC service: a node that hears from nobody higher leads.

Each call runs on a thread of its own, and the main thread runs the node's one timer.
"""

import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import bully_pb2 as pb
import bully_pb2_grpc as rpc
import election_pb2
import election_pb2_grpc
import grpc
from google.protobuf.empty_pb2 import Empty

ME = int(os.environ["NODE_ID"])
TIMEOUT = float(os.environ.get("PARAM_TIMEOUT", "0.5"))
HEARTBEAT = float(os.environ.get("PARAM_HEARTBEAT", "0.25"))
ADDRESSES = dict(peer.split("=") for peer in os.environ["PEERS"].split(",") if peer)
# By default a channel waits for up to two minutes before it tries a dead node again.
RECONNECT = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
PEERS = {
    int(node): rpc.BullyStub(grpc.insecure_channel(address, RECONNECT))
    for node, address in ADDRESSES.items()
}
HIGHER = [stub for node, stub in PEERS.items() if node > ME]
LOWER = [stub for node, stub in PEERS.items() if node < ME]


def send(method: Any, message: Any) -> None:
    """Returns at once. The call fails if its node is down, and the timers notice that."""
    metadata = [("partita-sender", str(ME))]
    call = method.future(message, timeout=TIMEOUT, metadata=metadata, wait_for_ready=True)
    call.add_done_callback(lambda call: None)  # grpcio cancels a call that nothing refers to.


def sender(context: grpc.ServicerContext) -> int:
    return int(dict(context.invocation_metadata())["partita-sender"])


class Bully(election_pb2_grpc.ElectionServicer, rpc.BullyServicer):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.leader = 0
        self.electing = False
        self.due = time.monotonic()
        self.action: Callable[[], None] = self.hold_election

    def Elect(self, request: election_pb2.ElectRequest, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.join_election()
        return Empty()

    def OnElection(self, request: pb.Election, context: grpc.ServicerContext) -> Empty:
        caller = PEERS[sender(context)]
        with self.changed:
            send(caller.OnAnswer, pb.Answer())
            if self.leader == ME and not self.electing:
                send(caller.OnCoordinator, pb.Coordinator())
            else:
                self.join_election()
        return Empty()

    def OnAnswer(self, request: pb.Answer, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            if self.electing:  # The answerer may die before it wins, so wait only so long.
                self.set_timer(2 * TIMEOUT, self.hold_election)
        return Empty()

    def OnCoordinator(self, request: pb.Coordinator, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.follow(sender(context))
        return Empty()

    def OnHeartbeat(self, request: pb.Heartbeat, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            if sender(context) >= self.leader:
                self.follow(sender(context))
        return Empty()

    def run_timer(self) -> None:
        with self.changed:
            while True:
                if (left := self.due - time.monotonic()) > 0:
                    self.changed.wait(left)
                else:
                    self.action()

    # The rest runs with the lock held.

    def join_election(self) -> None:
        if not self.electing:  # One at a time, or the cost is exponential.
            self.hold_election()

    def hold_election(self) -> None:
        self.electing = True
        for stub in HIGHER:
            send(stub.OnElection, pb.Election())
        self.set_timer(TIMEOUT if HIGHER else 0, self.become_coordinator)

    def become_coordinator(self) -> None:
        self.set_leader(ME)
        for stub in LOWER:
            send(stub.OnCoordinator, pb.Coordinator())
        self.set_timer(HEARTBEAT, self.send_heartbeats)

    def send_heartbeats(self) -> None:
        for stub in LOWER:
            send(stub.OnHeartbeat, pb.Heartbeat())
        self.set_timer(HEARTBEAT, self.send_heartbeats)

    def follow(self, leader: int) -> None:
        self.set_leader(leader)
        self.set_timer(HEARTBEAT + TIMEOUT, self.hold_election)

    def set_leader(self, leader: int) -> None:
        self.electing = False
        if leader != self.leader:
            self.leader = leader
            print("REPORT Leader", json.dumps({"id": leader}), flush=True)

    def set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        """Replaces the node's one timer, since it waits for one thing at a time."""
        self.due, self.action = time.monotonic() + seconds, action
        self.changed.notify()


if __name__ == "__main__":
    bully, server = Bully(), grpc.server(ThreadPoolExecutor(max_workers=10))
    election_pb2_grpc.add_ElectionServicer_to_server(bully, server)
    rpc.add_BullyServicer_to_server(bully, server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    server.start()
    bully.run_timer()
