"""The coordinator, which logs only commits."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import commit_pb2
import commit_pb2_grpc
import grpc
import voting_pb2
import voting_pb2_grpc

from .common import PEERS, TIMEOUT, channel, load, save


def call(peer, method, tx):
    stub = voting_pb2_grpc.ParticipantStub(channel(peer))
    return getattr(stub, method)(voting_pb2.Tx(id=tx), timeout=TIMEOUT, wait_for_ready=True).yes


class Coordinator(commit_pb2_grpc.TransactionsServicer, voting_pb2_grpc.CoordinatorServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.committed = load(set())
        self.voting = set()

    def Commit(self, request, context):
        tx = request.transaction
        with self.lock:
            self.voting.add(tx)
        votes = []
        with ThreadPoolExecutor(len(PEERS)) as pool:
            for vote in as_completed([pool.submit(call, peer, "CanCommit", tx) for peer in PEERS]):
                try:
                    votes.append(vote.result())
                except grpc.RpcError as error:
                    print(f"no vote on {tx}: {error.details()}")
                    votes.append(False)
        commit = all(votes)
        self.record(tx, commit)
        self.announce(tx, commit)
        return commit_pb2.Outcome(committed=commit)

    def record(self, tx, commit):
        with self.lock:
            if commit:
                self.committed.add(tx)
                save(self.committed)
            self.voting.discard(tx)

    def announce(self, tx, commit):
        """Tries once. A participant that misses it asks."""
        with ThreadPoolExecutor(len(PEERS)) as pool:
            for peer in PEERS:
                pool.submit(call, peer, "DoCommit" if commit else "DoAbort", tx)

    def GetDecision(self, request, context):
        with self.lock:
            if request.id in self.voting:
                context.abort(grpc.StatusCode.UNAVAILABLE, "still voting")
            return voting_pb2.Answer(yes=request.id in self.committed)
