"""A Raft store in several modules, with a protocol of its own and a JSON file."""

import argparse
import logging
import sys
import threading
from concurrent import futures

import grpc
from proto import consensus_pb2_grpc, store_pb2, store_pb2_grpc
from raft import Raft
from storage import Storage


class Store(store_pb2_grpc.StoreServicer):
    def __init__(self, raft):
        self.raft = raft

    def handle(self, op, request):
        fields = ("key", "value", "expected", "session", "sequence")
        result = self.raft.submit({"op": op, **{name: getattr(request, name) for name in fields}})
        if result is None:
            return store_pb2.Result(refused=True, hint=self.raft.leader)
        return store_pb2.Result(**result)

    def Get(self, request, context):
        return self.handle("get", request)

    def Put(self, request, context):
        return self.handle("put", request)

    def Cas(self, request, context):
        return self.handle("cas", request)


def main():
    parser = argparse.ArgumentParser()
    for flag in ("--id", "--port"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--peers", default="")
    parser.add_argument("--dir", default="data")
    args = parser.parse_args()
    logging.basicConfig(stream=sys.stdout, level=logging.INFO)

    peers = {int(k): v for k, v in (peer.split("=") for peer in args.peers.split(","))}
    raft = Raft(args.id, peers, Storage(args.dir))
    server = grpc.server(futures.ThreadPoolExecutor(max_workers=32))
    consensus_pb2_grpc.add_ConsensusServicer_to_server(raft, server)
    store_pb2_grpc.add_StoreServicer_to_server(Store(raft), server)
    server.add_insecure_port(f"[::]:{args.port}")
    server.start()
    threading.Thread(target=raft.run, daemon=True).start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
