"""Two-phase commit as an ordinary gRPC service, with presumed abort: only a commit is logged.

The log has a line for each change of a transaction's state. A participant's is `prepared`,
`committed` or `aborted`. The coordinator's is `announcing` while a commit lacks Acks, then `done`.
"""

import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import commit_pb2 as pb
import commit_pb2_grpc
import grpc
import two_phase_commit_pb2
import two_phase_commit_pb2_grpc as rpc
from google.protobuf.empty_pb2 import Empty

ME, COORDINATOR = int(os.environ["NODE_ID"]), int(os.environ["COORDINATOR"])
TIMEOUT = float(os.environ.get("PARAM_TIMEOUT", "0.5"))
LOG = Path(os.environ["DATA_DIR"], "log.jsonl")
ADDRESSES = dict(peer.split("=") for peer in os.environ["PEERS"].split(",") if peer)
# By default a channel waits for up to two minutes before it tries a dead node again.
RECONNECT = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
PEERS = {
    int(node): rpc.TwoPhaseCommitStub(grpc.insecure_channel(address, RECONNECT))
    for node, address in ADDRESSES.items()
}


def send(method: Any, message: Any) -> None:
    """Returns at once. Any message may be lost, so a call that fails needs no care."""
    call = method.future(message, timeout=10 * TIMEOUT, metadata=[("partita-sender", str(ME))])
    call.add_done_callback(lambda call: None)  # grpcio cancels a call that nothing refers to.


def sender(context: grpc.ServicerContext) -> int:
    return int(dict(context.invocation_metadata())["partita-sender"])


def in_background(work: Callable[[int], None], transaction: int) -> None:
    threading.Thread(target=work, args=(transaction,), daemon=True).start()


class TwoPhaseCommit(commit_pb2_grpc.TransactionsServicer, rpc.TwoPhaseCommitServicer):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.states: dict[int, str] = {}
        self.changes: dict[int, str] = {}
        self.work: dict[int, pb.Work] = {}
        self.votes: dict[int, dict[int, bool]] = {}
        self.unacked: dict[int, set[int]] = {}
        for line in LOG.read_text(encoding="utf-8").splitlines() if LOG.exists() else ():
            transaction, state, change = json.loads(line)
            self.states[transaction], self.changes[transaction] = state, change
        for transaction, state in list(self.states.items()):
            if state == "announcing":
                in_background(self.announce, transaction)
            elif state == "prepared":
                in_background(self.inquire, transaction)

    def log(self, transaction: int, state: str, change: str = "") -> None:
        with LOG.open("a", encoding="utf-8") as file:
            file.write(json.dumps([transaction, state, change]) + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.states[transaction], self.changes[transaction] = state, change

    # The coordinator.

    def Commit(self, request: pb.Transaction, context: grpc.ServicerContext) -> pb.Outcome:
        transaction = request.transaction
        with self.changed:
            if commit := self.all_vote_yes(transaction):
                self.log(transaction, "announcing")  # This write is the commit.
                in_background(self.announce, transaction)
            else:
                for stub in PEERS.values():
                    send(stub.OnDecision, pb.Decision(transaction=transaction, commit=False))
        return pb.Outcome(committed=commit)

    def all_vote_yes(self, transaction: int) -> bool:
        votes = self.votes[transaction] = {}
        for stub in PEERS.values():
            send(stub.OnPrepare, pb.Prepare(transaction=transaction))
        self.changed.wait_for(lambda: len(votes) == len(PEERS) or False in votes.values(), TIMEOUT)
        del self.votes[transaction]
        return all(votes.get(node) for node in PEERS)

    def OnVote(self, request: pb.Vote, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            if request.transaction in self.votes:
                self.votes[request.transaction][sender(context)] = request.yes
                self.changed.notify_all()
        return Empty()

    def announce(self, transaction: int) -> None:
        with self.changed:
            missing = self.unacked[transaction] = set(PEERS)
            while missing:
                for node in sorted(missing):
                    send(PEERS[node].OnDecision, pb.Decision(transaction=transaction, commit=True))
                self.changed.wait_for(lambda: not missing, TIMEOUT)
            del self.unacked[transaction]
            self.log(transaction, "done")

    def OnAck(self, request: pb.Ack, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.unacked.get(request.transaction, set()).discard(sender(context))
            self.changed.notify_all()
        return Empty()

    def OnInquiry(
        self, request: two_phase_commit_pb2.Inquiry, context: grpc.ServicerContext
    ) -> Empty:
        transaction = request.transaction
        with self.changed:
            if transaction not in self.votes:  # With no record, it has aborted.
                decision = pb.Decision(transaction=transaction, commit=transaction in self.states)
                send(PEERS[sender(context)].OnDecision, decision)
        return Empty()

    # A participant.

    def Execute(self, request: pb.Work, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            self.work[request.transaction] = request
        return Empty()

    def OnPrepare(self, request: pb.Prepare, context: grpc.ServicerContext) -> Empty:
        transaction = request.transaction
        with self.changed:
            if transaction not in self.states:
                work = self.work.get(transaction)  # A crash may have taken it.
                if work and work.can_commit:
                    self.log(transaction, "prepared", work.change)
                    in_background(self.inquire, transaction)
                else:
                    self.decide(transaction, commit=False)
            vote = pb.Vote(transaction=transaction, yes=self.states[transaction] != "aborted")
        send(PEERS[COORDINATOR].OnVote, vote)
        return Empty()

    def inquire(self, transaction: int) -> None:
        """Asks for the decision until it comes. A prepared participant may not decide alone."""
        inquiry = two_phase_commit_pb2.Inquiry(transaction=transaction)
        time.sleep(TIMEOUT)
        while self.states[transaction] == "prepared":
            send(PEERS[COORDINATOR].OnInquiry, inquiry)
            time.sleep(TIMEOUT)

    def OnDecision(self, request: pb.Decision, context: grpc.ServicerContext) -> Empty:
        with self.changed:
            if self.states.get(request.transaction) in (None, "prepared"):
                self.decide(request.transaction, commit=request.commit)
        send(PEERS[COORDINATOR].OnAck, pb.Ack(transaction=request.transaction))
        return Empty()

    def decide(self, transaction: int, *, commit: bool) -> None:
        """Reports the decision and then logs it, so a crash in between only repeats the report."""
        change = self.changes[transaction] if commit else ""
        decided = {"transaction": transaction, "commit": commit, "change": change}
        print("REPORT Decided", json.dumps(decided), flush=True)
        self.log(transaction, "committed" if commit else "aborted")
        self.work.pop(transaction, None)


if __name__ == "__main__":
    # Each Commit holds a thread while it waits, and the votes need threads too.
    node, server = TwoPhaseCommit(), grpc.server(ThreadPoolExecutor(max_workers=1000))
    commit_pb2_grpc.add_TransactionsServicer_to_server(node, server)
    rpc.add_TwoPhaseCommitServicer_to_server(node, server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    server.start()
    server.wait_for_termination()
