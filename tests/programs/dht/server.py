"""A DHT that is no Chord: a node asks every other whether it is a member. Model-written.

MISTAKE=one-copy keeps an item at its owner only. MISTAKE=late-owner gives a key that equals an id
to the next member.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dht_pb2
import dht_pb2_grpc
import grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

MISTAKE = os.environ.get("MISTAKE")
ME, SIZE = int(os.environ["NODE_ID"]), 2 ** int(os.environ["PARAM_BITS"])
COPIES = 1 if MISTAKE == "one-copy" else int(os.environ["PARAM_COPIES"])
ENTRIES = f"{ME}=localhost:{os.environ['PORT']},{os.environ['ADDRESSES']}".strip(",")
STUBS = {
    int(node): peer_pb2_grpc.PeerStub(grpc.insecure_channel(address))
    for node, address in (entry.split("=") for entry in ENTRIES.split(","))
}


def keep(nodes, items):
    """Gives the items to these nodes. Returns what each of them holds, if it is a member."""
    calls = {node: STUBS[node].Keep.future(peer_pb2.Items(items=items)) for node in nodes}
    return {node: call.result().items for node, call in calls.items() if not call.exception()}


def holders(key, members):
    start = key + 1 if MISTAKE == "late-owner" else key
    return sorted(members, key=lambda node: (node - start) % SIZE)[:COPIES]


def spread(items):
    """Returns once all holders of each item have it."""
    for key, item in items.items():
        while nodes := holders(key, keep(STUBS, {})):
            if len(keep(nodes, {key: item})) == len(nodes):
                break


class Server(dht_pb2_grpc.DhtServicer, peer_pb2_grpc.PeerServicer):
    def __init__(self):
        self.lock, self.member, self.items = threading.Lock(), False, {}

    def Keep(self, request, context):
        with self.lock:
            if not self.member:
                context.abort(grpc.StatusCode.NOT_FOUND, "no member")
            for key, item in request.items.items():
                if key not in self.items or self.items[key].version <= item.version:
                    self.items[key] = item
            return peer_pb2.Items(items=self.items)

    def Install(self, request, context):
        self.member = True
        return Empty()

    def Join(self, request, context):
        self.member = True
        return dht_pb2.Joined(ok=True)

    def Leave(self, request, context):
        with self.lock:
            self.member, items, self.items = False, self.items, {}
        spread(items)
        return Empty()

    def Lookup(self, request, context):
        return dht_pb2.Owner(owner=holders(request.key, keep(STUBS, {}))[0])

    def Put(self, request, context):
        spread({request.key: peer_pb2.Versioned(version=request.version, value=request.value)})
        return self.Lookup(request, context)

    def Get(self, request, context):
        copies = [held[request.key] for held in keep(STUBS, {}).values() if request.key in held]
        if not copies:
            return dht_pb2.Value()
        newest = max(copies, key=lambda item: item.version)
        return dht_pb2.Value(found=True, value=newest.value, version=newest.version)

    def keep_repairing(self):
        members = set()
        while True:
            time.sleep(0.5)
            if self.items and members != (members := set(keep(STUBS, {}))):
                spread(dict(self.items))


node, server = Server(), grpc.server(ThreadPoolExecutor(32))
dht_pb2_grpc.add_DhtServicer_to_server(node, server)
peer_pb2_grpc.add_PeerServicer_to_server(node, server)
server.add_insecure_port(f"localhost:{os.environ['PORT']}")
server.start()
node.keep_repairing()
