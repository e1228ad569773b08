"""Raft with a polling election timer and a thread for each follower."""

import json
import logging
import random
import threading
import time

import grpc
from machine import Machine
from proto import consensus_pb2 as pb
from proto import consensus_pb2_grpc as pb_grpc

logger = logging.getLogger(__name__)

HEARTBEAT = 0.1
RPC_TIMEOUT = 0.5
OPTIONS = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 500)]


class Raft(pb_grpc.ConsensusServicer):
    def __init__(self, node_id, peers, storage):
        self.id = node_id
        self.stubs = {
            peer: pb_grpc.ConsensusStub(grpc.insecure_channel(address, options=OPTIONS))
            for peer, address in peers.items()
        }
        self.majority = (len(peers) + 1) // 2 + 1
        self.storage = storage
        saved = storage.load()
        self.term = saved["term"]
        self.voted_for = saved["voted_for"]
        self.log = saved["log"]
        self.cond = threading.Condition()
        self.role = "follower"
        self.leader = 0
        self.commit = 0
        self.machine = Machine()
        self.results = {}
        self.votes = set()
        self.next_index = {}
        self.match_index = {}
        self.reset_timer()

    def persist(self):
        self.storage.save({"term": self.term, "voted_for": self.voted_for, "log": self.log})

    def reset_timer(self):
        self.deadline = time.time() + random.uniform(0.4, 0.8)

    def see_term(self, term):
        if term > self.term:
            if self.role == "leader":
                self.reset_timer()
            self.term, self.voted_for, self.role, self.leader = term, None, "follower", 0
            self.persist()
            self.cond.notify_all()

    def run(self):
        while True:
            time.sleep(0.05)
            with self.cond:
                if self.role != "leader" and time.time() > self.deadline:
                    self.stand()

    def stand(self):
        self.term += 1
        self.role, self.voted_for, self.votes, self.leader = "candidate", self.id, {self.id}, 0
        self.persist()
        self.reset_timer()
        args = pb.VoteArgs(
            term=self.term,
            candidate=self.id,
            last_index=len(self.log) - 1,
            last_term=self.log[-1][0],
        )
        for peer in self.stubs:
            threading.Thread(target=self.ask_vote, args=(peer, args), daemon=True).start()

    def ask_vote(self, peer, args):
        try:
            reply = self.stubs[peer].RequestVote(args, timeout=RPC_TIMEOUT)
        except grpc.RpcError:
            return
        with self.cond:
            self.see_term(reply.term)
            if self.role == "candidate" and self.term == args.term and reply.granted:
                self.votes.add(peer)
                if len(self.votes) >= self.majority:
                    self.lead()

    def lead(self):
        logger.info("leader of term %d", self.term)
        self.role, self.leader = "leader", self.id
        self.next_index = dict.fromkeys(self.stubs, len(self.log))
        self.match_index = dict.fromkeys(self.stubs, 0)
        self.log.append([self.term, "null"])
        self.persist()
        for peer in self.stubs:
            threading.Thread(target=self.replicate, args=(peer, self.term), daemon=True).start()

    def replicate(self, peer, term):
        while True:
            with self.cond:
                self.cond.wait_for(lambda: self.next_index[peer] < len(self.log), HEARTBEAT)
                if self.term != term:
                    return
                prev = self.next_index[peer] - 1
                args = pb.AppendArgs(
                    term=term,
                    leader=self.id,
                    prev_index=prev,
                    prev_term=self.log[prev][0],
                    entries=[pb.LogEntry(term=t, command=c) for t, c in self.log[prev + 1 :]],
                    commit=self.commit,
                )
            try:
                reply = self.stubs[peer].AppendEntries(args, timeout=RPC_TIMEOUT)
            except grpc.RpcError:
                time.sleep(HEARTBEAT)
                continue
            with self.cond:
                self.see_term(reply.term)
                if self.term != term:
                    return
                if reply.success:
                    self.match_index[peer] = prev + len(args.entries)
                    self.next_index[peer] = self.match_index[peer] + 1
                    self.count_copies()
                else:
                    self.next_index[peer] = max(1, min(prev, reply.log_length))

    def count_copies(self):
        lengths = sorted([len(self.log) - 1, *self.match_index.values()], reverse=True)
        index = lengths[self.majority - 1]
        if self.log[index][0] == self.term:
            self.commit_up_to(index)

    def commit_up_to(self, index):
        while self.commit < index:
            self.commit += 1
            self.results[self.commit] = self.machine.apply(json.loads(self.log[self.commit][1]))
            self.cond.notify_all()

    def submit(self, command):
        """Returns the command's result, or None if the client should try again."""
        with self.cond:
            if self.role != "leader":
                return None
            term, index = self.term, len(self.log)
            self.log.append([term, json.dumps(command)])
            self.persist()
            self.cond.notify_all()
            self.cond.wait_for(lambda: self.commit >= index, timeout=2)
            if self.commit >= index and self.log[index][0] == term:
                return self.results[index]
            return None

    def RequestVote(self, request, context):
        with self.cond:
            self.see_term(request.term)
            mine = (self.log[-1][0], len(self.log) - 1)
            granted = (
                request.term == self.term
                and self.voted_for in (None, request.candidate)
                and (request.last_term, request.last_index) >= mine
            )
            if granted:
                self.voted_for = request.candidate
                self.persist()
                self.reset_timer()
            return pb.VoteReply(term=self.term, granted=granted)

    def AppendEntries(self, request, context):
        with self.cond:
            self.see_term(request.term)
            refusal = pb.AppendReply(term=self.term, success=False, log_length=len(self.log))
            if request.term < self.term:
                return refusal
            self.role, self.leader = "follower", request.leader
            self.reset_timer()
            prev = request.prev_index
            if prev >= len(self.log) or self.log[prev][0] != request.prev_term:
                return refusal
            for index, entry in enumerate(request.entries, prev + 1):
                if index >= len(self.log) or self.log[index][0] != entry.term:
                    self.log[index:] = [[entry.term, entry.command]]
            if request.entries:
                self.persist()
            self.commit_up_to(min(request.commit, prev + len(request.entries)))
            return pb.AppendReply(term=self.term, success=True)
