"""A participant, which asks the coordinator about whatever is in doubt."""

import json
import os
import threading
import time

import commit_pb2_grpc
import grpc
import voting_pb2
import voting_pb2_grpc
from google.protobuf import empty_pb2

from .common import TIMEOUT, channel, load, save


class Participant(commit_pb2_grpc.TransactionsServicer, voting_pb2_grpc.ParticipantServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.work = {}
        self.prepared, self.decided = load(({}, {}))

    def Execute(self, request, context):
        with self.lock:
            self.work[request.transaction] = request
        return empty_pb2.Empty()

    def CanCommit(self, request, context):
        tx = request.id
        with self.lock:
            if tx in self.decided:
                return voting_pb2.Answer(yes=self.decided[tx])
            if tx not in self.prepared and tx in self.work and self.work[tx].can_commit:
                self.prepared[tx] = self.work[tx].change
                save((self.prepared, self.decided))
            if tx in self.prepared:
                return voting_pb2.Answer(yes=True)
        self.decide(tx, False)
        return voting_pb2.Answer(yes=False)

    def DoCommit(self, request, context):
        self.decide(request.id, True)
        return voting_pb2.Answer()

    def DoAbort(self, request, context):
        self.decide(request.id, False)
        return voting_pb2.Answer()

    def decide(self, tx, commit):
        with self.lock:
            if tx in self.decided:
                return
            change = self.prepared.pop(tx, "")
            self.decided[tx] = commit
            report = {"transaction": tx, "commit": commit, "change": change if commit else ""}
            print("REPORT Decided", json.dumps(report))
            save((self.prepared, self.decided))

    def resolve_doubts(self):
        stub = voting_pb2_grpc.CoordinatorStub(channel(os.environ["COORDINATOR"]))
        while True:
            with self.lock:
                in_doubt = list(self.prepared)
            for tx in in_doubt:
                try:
                    self.decide(tx, stub.GetDecision(voting_pb2.Tx(id=tx), timeout=TIMEOUT).yes)
                except grpc.RpcError:
                    continue
            time.sleep(TIMEOUT)
