"""A model-written store with a course's own API and no sessions. The lowest id has the one copy."""

import json
import os
import threading
from concurrent import futures
from pathlib import Path

import grpc
import kv_pb2
import kv_pb2_grpc

PEERS = dict(peer.split("=") for peer in os.environ["PEERS"].split(","))
LEADER = min([os.environ["NODE_ID"], *PEERS], key=int)
FILE = Path(os.environ["DATA_DIR"], "store.json")


class Store(kv_pb2_grpc.KeyValueServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.values = json.loads(FILE.read_text()) if FILE.exists() else {}

    def require_lead(self, context):
        if LEADER in PEERS:
            context.set_trailing_metadata([("leader", PEERS[LEADER])])
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "not the leader")

    def Read(self, request, context):
        self.require_lead(context)
        with self.lock:
            if request.name not in self.values:
                context.abort(grpc.StatusCode.NOT_FOUND, "no such key")
            return kv_pb2.Entry(name=request.name, value=self.values[request.name])

    def Write(self, request, context):
        self.require_lead(context)
        with self.lock:
            self.values[request.name] = request.value
            FILE.with_suffix(".new").write_text(json.dumps(self.values))
            FILE.with_suffix(".new").replace(FILE)
        return kv_pb2.Done()


server = grpc.server(futures.ThreadPoolExecutor(16))
kv_pb2_grpc.add_KeyValueServicer_to_server(Store(), server)
server.add_insecure_port(f"127.0.0.1:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
