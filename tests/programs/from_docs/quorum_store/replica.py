"""A quorum store: a JSON configuration, dataclasses, and futures with callbacks."""

import json
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import abd_pb2_grpc
import grpc
import quorum_pb2
import quorum_pb2_grpc
import store_pb2


@dataclass(frozen=True, order=True)
class Versioned:
    version: int = 0
    writer: int = 0
    value: str = ""

    @classmethod
    def of(cls, record):
        return cls(record.version, record.writer, record.value)

    def tag(self):
        return self.version, self.writer


class Replica(abd_pb2_grpc.RegisterServicer, quorum_pb2_grpc.ReplicaServicer):
    def __init__(self, config):
        self.id = config["id"]
        self.stubs = [
            quorum_pb2_grpc.ReplicaStub(grpc.insecure_channel(peer)) for peer in config["peers"]
        ]
        self.quorum = (len(self.stubs) + 1) // 2 + 1
        self.data = defaultdict(Versioned)
        self.last_version = 0
        self.lock = threading.Lock()
        self.answered = threading.Condition()

    def ask_quorum(self, method, record):
        """Calls every replica, this one too, and returns the first answers."""
        answers = [getattr(self, method)(record, None)]

        def collect(call):
            if call.code() == grpc.StatusCode.OK:
                with self.answered:
                    answers.append(call.result())
                    self.answered.notify_all()

        calls = [getattr(stub, method).future(record, wait_for_ready=True) for stub in self.stubs]
        for call in calls:
            call.add_done_callback(collect)
        with self.answered:
            self.answered.wait_for(lambda: len(answers) >= self.quorum)
            return [Versioned.of(answer) for answer in answers]

    def Read(self, request, context):
        with self.lock:
            return quorum_pb2.Record(key=request.key, **asdict(self.data[request.key]))

    def Write(self, request, context):
        offered = Versioned.of(request)
        with self.lock:
            if offered.tag() > self.data[request.key].tag():
                self.data[request.key] = offered
        return quorum_pb2.Record()

    def Get(self, request, context):
        newest = max(self.ask_quorum("Read", quorum_pb2.Record(key=request.key)))
        self.ask_quorum("Write", quorum_pb2.Record(key=request.key, **asdict(newest)))
        return store_pb2.Result(value=newest.value)

    def Put(self, request, context):
        newest = max(self.ask_quorum("Read", quorum_pb2.Record(key=request.key)))
        with self.lock:
            self.last_version = max(self.last_version, newest.version) + 1
            mine = Versioned(self.last_version, self.id, request.value)
        self.ask_quorum("Write", quorum_pb2.Record(key=request.key, **asdict(mine)))
        return store_pb2.Result()


if __name__ == "__main__":
    config = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    replica = Replica(config)
    server = grpc.server(ThreadPoolExecutor(max_workers=100))
    abd_pb2_grpc.add_RegisterServicer_to_server(replica, server)
    quorum_pb2_grpc.add_ReplicaServicer_to_server(replica, server)
    server.add_insecure_port(f"0.0.0.0:{config['port']}")
    server.start()
    server.wait_for_termination()
