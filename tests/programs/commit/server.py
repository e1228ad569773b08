"""Two-phase commit with presumed abort, over calls with replies. Model-written.

MISTAKE=forgets keeps a participant's promise in memory only. MISTAKE=hasty commits on any yes.
"""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import commit_pb2
import commit_pb2_grpc
import grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

MISTAKE = os.environ.get("MISTAKE")
TIMEOUT = float(os.environ["PARAM_TIMEOUT"])
COORDINATOR = os.environ["COORDINATOR"]
PEERS = {
    node: peer_pb2_grpc.PeerStub(grpc.insecure_channel(address))
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(","))
}
FILE = Path(os.environ["DATA_DIR"], "state.json")


class Server(commit_pb2_grpc.TransactionsServicer, peer_pb2_grpc.PeerServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.work, self.collecting = {}, set()
        saved = json.loads(FILE.read_text()) if FILE.exists() else {}
        self.in_doubt = dict(saved.get("in_doubt", []))
        self.committed = set(saved.get("committed", []))

    def save(self):
        in_doubt = [] if MISTAKE == "forgets" else list(self.in_doubt.items())
        new = FILE.with_suffix(".new")
        new.write_text(json.dumps({"in_doubt": in_doubt, "committed": list(self.committed)}))
        new.replace(FILE)

    def Execute(self, request, context):
        with self.lock:
            self.work[request.transaction] = request
        return Empty()

    def Commit(self, request, context):
        number = request.transaction
        with self.lock:
            self.collecting.add(number)
        asked = peer_pb2.Id(number=number)
        calls = [stub.Vote.future(asked, timeout=TIMEOUT) for stub in PEERS.values()]
        votes = [not call.exception() and call.result().yes for call in calls]
        commit = any(votes) if MISTAKE == "hasty" else all(votes)
        with self.lock:
            if commit:
                self.committed.add(number)
                self.save()
            self.collecting.remove(number)
        verdict = peer_pb2.Verdict(number=number, commit=commit)
        for call in [stub.Decision.future(verdict, timeout=TIMEOUT) for stub in PEERS.values()]:
            call.exception()
        return commit_pb2.Outcome(committed=commit)

    def Ask(self, request, context):
        with self.lock:
            if request.number in self.collecting:
                context.abort(grpc.StatusCode.FAILED_PRECONDITION, "still collecting votes")
            return peer_pb2.Flag(yes=request.number in self.committed)

    def Vote(self, request, context):
        with self.lock:
            work = self.work.pop(request.number, None)
            if work and work.can_commit:
                self.in_doubt[request.number] = work.change
                self.save()
            return peer_pb2.Flag(yes=request.number in self.in_doubt)

    def Decision(self, request, context):
        self.decide(request.number, request.commit)
        return peer_pb2.Flag()

    def decide(self, number, commit):
        with self.lock:
            if number in self.in_doubt:
                change = self.in_doubt.pop(number)
                report = {"transaction": number, "commit": commit, "change": change}
                print("REPORT Decided", json.dumps(report))
                self.save()

    def keep_asking(self):
        while True:
            time.sleep(TIMEOUT)
            for number in list(self.in_doubt):
                with suppress(grpc.RpcError):
                    answer = PEERS[COORDINATOR].Ask(peer_pb2.Id(number=number), timeout=TIMEOUT)
                    self.decide(number, answer.yes)


node, server = Server(), grpc.server(ThreadPoolExecutor(10))
commit_pb2_grpc.add_TransactionsServicer_to_server(node, server)
peer_pb2_grpc.add_PeerServicer_to_server(node, server)
server.add_insecure_port(f"localhost:{os.environ['PORT']}")
server.start()
node.keep_asking()
