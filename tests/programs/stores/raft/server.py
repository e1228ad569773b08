"""A Raft store on threads, with its own protocol and files. Model-written."""

import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import peer_pb2
import peer_pb2_grpc
import store_pb2
import store_pb2_grpc

ME = int(os.environ["NODE_ID"])
DATA = Path(os.environ["DATA_DIR"])
PEERS = {
    int(node): peer_pb2_grpc.RaftStub(grpc.insecure_channel(address))
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(","))
}
MAJORITY = (len(PEERS) + 1) // 2 + 1
ELECTION_S, HEARTBEAT_S, CALL_S, CLIENT_S = 0.4, 0.1, 0.5, 1.0


class Disk:
    """A journal of JSON lines. A line that a crash has cut short is left out."""

    def __init__(self):
        self.term, self.vote, self.log = 0, None, [[0, ""]]
        path = DATA / "journal"
        whole = path.read_text().rpartition("\n")[0] if path.exists() else ""
        for record in map(json.loads, whole.splitlines()):
            if "entries" in record:
                self.log[record["index"] :] = record["entries"]
            else:
                self.term, self.vote = record["term"], record["vote"]
        self.file = path.open("a")
        self.file.truncate(len(whole) + 1 if whole else 0)

    def write(self, **record):
        self.file.write(json.dumps(record) + "\n")
        self.file.flush()

    def set_term(self, term, vote):
        self.term, self.vote = term, vote
        self.write(term=term, vote=vote)

    def put_entries(self, index, entries):
        self.log[index:] = entries
        self.write(index=index, entries=entries)


class Raft:
    def __init__(self):
        self.changed = threading.Condition()
        self.disk = Disk()
        self.log = self.disk.log
        self.role, self.leader = "follower", 0
        self.committed = self.applied = 0
        self.values, self.sessions, self.results = {}, {}, {}
        self.reset_timer()

    def reset_timer(self):
        self.deadline = time.monotonic() + random.uniform(ELECTION_S, 2 * ELECTION_S)

    def see_term(self, term):
        if term > self.disk.term:
            self.disk.set_term(term, None)
            self.role, self.leader = "follower", 0
            self.changed.notify_all()

    def leads_in(self, term):
        return self.role == "leader" and self.disk.term == term

    # Elections.

    def run(self):
        while True:
            time.sleep(0.02)
            with self.changed:
                if self.role == "leader":
                    self.reset_timer()
                elif time.monotonic() > self.deadline:
                    self.stand()

    def stand(self):
        self.disk.set_term(self.disk.term + 1, ME)
        self.role, self.leader, self.votes = "candidate", 0, {ME}
        self.reset_timer()
        ballot = peer_pb2.Ballot(
            term=self.disk.term,
            candidate=ME,
            last_index=len(self.log) - 1,
            last_term=self.log[-1][0],
        )
        for node in PEERS:
            threading.Thread(target=self.ask_for_vote, args=(node, ballot), daemon=True).start()

    def ask_for_vote(self, node, ballot):
        try:
            answer = PEERS[node].Vote(ballot, timeout=CALL_S)
        except grpc.RpcError:
            return
        with self.changed:
            self.see_term(answer.term)
            if answer.ok and self.role == "candidate" and self.disk.term == ballot.term:
                self.votes.add(node)
                if len(self.votes) >= MAJORITY:
                    self.lead()

    def Vote(self, ballot, context):
        with self.changed:
            self.see_term(ballot.term)
            free = ballot.term == self.disk.term and self.disk.vote in (None, ballot.candidate)
            fresh = (ballot.last_term, ballot.last_index) >= (self.log[-1][0], len(self.log) - 1)
            if free and fresh:
                self.disk.set_term(ballot.term, ballot.candidate)
                self.reset_timer()
            return peer_pb2.Answer(term=self.disk.term, ok=free and fresh)

    def lead(self):
        print(f"node {ME} leads term {self.disk.term}")
        self.role, self.leader = "leader", ME
        self.matched = dict.fromkeys(PEERS, 0)
        for node in PEERS:
            arguments = node, self.disk.term, len(self.log)
            threading.Thread(target=self.replicate, args=arguments, daemon=True).start()
        self.disk.put_entries(len(self.log), [[self.disk.term, ""]])

    # Replication.

    def replicate(self, node, term, index):
        while True:
            with self.changed:
                if index >= len(self.log):
                    self.changed.wait_for(lambda index=index: index < len(self.log), HEARTBEAT_S)
                if not self.leads_in(term):
                    return
                entries = self.log[index : index + 200]
                request = peer_pb2.Entries(
                    term=term,
                    leader=ME,
                    previous_index=index - 1,
                    previous_term=self.log[index - 1][0],
                    entries=[peer_pb2.Entry(term=each[0], command=each[1]) for each in entries],
                    committed=self.committed,
                )
            try:
                answer = PEERS[node].Append(request, timeout=CALL_S)
            except grpc.RpcError:
                time.sleep(HEARTBEAT_S)
                continue
            with self.changed:
                self.see_term(answer.term)
                if not self.leads_in(term):
                    return
                index = index + len(entries) if answer.ok else max(1, answer.next_index)
                if answer.ok:
                    self.matched[node] = index - 1
                    self.commit_what_a_majority_has()

    def commit_what_a_majority_has(self):
        index = sorted([len(self.log) - 1, *self.matched.values()], reverse=True)[MAJORITY - 1]
        if self.log[index][0] == self.disk.term:
            self.commit(index)

    def Append(self, request, context):
        with self.changed:
            self.see_term(request.term)
            if request.term < self.disk.term:
                return peer_pb2.Answer(term=self.disk.term)
            self.role, self.leader = "follower", request.leader
            self.reset_timer()
            index = request.previous_index
            if index >= len(self.log) or self.log[index][0] != request.previous_term:
                return peer_pb2.Answer(term=self.disk.term, next_index=self.committed + 1)
            entries = [[each.term, each.command] for each in request.entries]
            for at, entry in enumerate(entries, index + 1):
                if at >= len(self.log) or self.log[at][0] != entry[0]:
                    self.disk.put_entries(at, entries[at - index - 1 :])
                    break
            self.commit(min(request.committed, index + len(entries)))
            return peer_pb2.Answer(term=self.disk.term, ok=True)

    def commit(self, index):
        self.committed = max(self.committed, index)
        while self.applied < self.committed:
            self.applied += 1
            if command := self.log[self.applied][1]:
                self.results[self.applied] = self.apply(**json.loads(command))
            self.changed.notify_all()

    # The store.

    def apply(self, kind, key, value, expected, session, sequence):
        last_sequence, last_result = self.sessions.get(session, (0, None))
        if session and sequence <= last_sequence:
            return last_result
        result = store_pb2.Result()
        if kind == "Put" or (kind == "Cas" and self.values.get(key, "") == expected):
            self.values[key], result.swapped = value, kind == "Cas"
        else:
            result.value = self.values.get(key, "")
        self.sessions[session] = sequence, result
        return result

    def submit(self, kind, request):
        names = "key", "value", "expected", "session", "sequence"
        command = json.dumps({"kind": kind} | {name: getattr(request, name) for name in names})
        with self.changed:
            if self.role == "leader":
                index, term = len(self.log), self.disk.term
                self.disk.put_entries(index, [[term, command]])
                self.changed.notify_all()
                self.changed.wait_for(
                    lambda: self.applied >= index or not self.leads_in(term), CLIENT_S
                )
                if self.applied >= index and self.log[index][0] == term:
                    return self.results[index]
            return store_pb2.Result(refused=True, hint=self.leader)

    def Get(self, request, context):
        return self.submit("Get", request)

    def Put(self, request, context):
        return self.submit("Put", request)

    def Cas(self, request, context):
        return self.submit("Cas", request)


raft = Raft()
server = grpc.server(ThreadPoolExecutor(max_workers=10))
store_pb2_grpc.add_StoreServicer_to_server(raft, server)
peer_pb2_grpc.add_RaftServicer_to_server(raft, server)
server.add_insecure_port(f"[::]:{os.environ['PORT']}")
server.start()
raft.run()
