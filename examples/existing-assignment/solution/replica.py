"""A key-value store on majorities. The lecturer's solution in the tutorial, model-written."""

import argparse
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import kv_pb2
import kv_pb2_grpc
import replica_pb2_grpc
from replica_pb2 import Entry


def age(entry):
    return entry.version, entry.writer


class Replica(kv_pb2_grpc.KeyValueServicer, replica_pb2_grpc.ReplicaServicer):
    def __init__(self, id, others):
        self.id, self.entries, self.last_version = id, {}, 0
        self.lock = threading.Lock()
        self.others = [replica_pb2_grpc.ReplicaStub(grpc.insecure_channel(a)) for a in others]

    def majority(self, rpc, entry):
        """Calls every replica, and returns the answers of a majority."""
        finished = queue.SimpleQueue()
        calls = [getattr(stub, rpc).future(entry, wait_for_ready=True) for stub in self.others]
        for call in calls:
            call.add_done_callback(finished.put)
        answers = [getattr(self, rpc)(entry, None)]
        while 2 * len(answers) <= len(self.others) + 1:
            if not (call := finished.get()).exception():
                answers.append(call.result())
        return answers

    def Fetch(self, entry, context):
        with self.lock:
            return self.entries.get(entry.key, Entry(key=entry.key))

    def Store(self, entry, context):
        with self.lock:
            if age(entry) > age(self.entries.get(entry.key, Entry())):
                self.entries[entry.key] = entry
        return Entry()

    def Read(self, request, context):
        newest = max(self.majority("Fetch", Entry(key=request.key)), key=age)
        self.majority("Store", newest)
        return kv_pb2.ReadReply(found=newest.version > 0, value=newest.value)

    def Write(self, request, context):
        newest = max(self.majority("Fetch", Entry(key=request.key)), key=age)
        with self.lock:
            version = self.last_version = max(self.last_version, newest.version) + 1
        entry = Entry(key=request.key, value=request.value, version=version, writer=self.id)
        self.majority("Store", entry)
        return kv_pb2.WriteReply()


parser = argparse.ArgumentParser()
parser.add_argument("--id", type=int)
parser.add_argument("--listen")
parser.add_argument("--others")
options = parser.parse_args()
replica = Replica(options.id, options.others.split(","))
server = grpc.server(ThreadPoolExecutor(200))
kv_pb2_grpc.add_KeyValueServicer_to_server(replica, server)
replica_pb2_grpc.add_ReplicaServicer_to_server(replica, server)
server.add_insecure_port(f"0.0.0.0:{options.listen}")
server.start()
server.wait_for_termination()
