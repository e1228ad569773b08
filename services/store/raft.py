"""Raft, with client sessions. Reads go through the log, and followers pass requests on.

The names are those of Figure 2 in Ongaro and Ousterhout's paper. Node ids start at 1, so 0 means
nobody. An entry is applied as soon as it is committed, so `commit_index` is also `lastApplied`.
"""

import asyncio
from collections.abc import Callable

from partita import Node
from partita.v1.store.raft_pb2 import (
    Answer,
    AppendEntries,
    AppendReply,
    Applied,
    Entry,
    Forward,
    Leader,
    RequestVote,
    Vote,
)
from partita.v1.store.store_pb2 import Command, Request, Result

from .machine import Store, ensure_session

PATIENCE = 8
"""After so many election timeouts, a node refuses a request that it could not get through."""


class Raft(Node):
    def start(self) -> None:
        # Persistent state. The log starts with a placeholder, so that entries count from 1.
        self.current_term: int = self.disk.get("term", 0)
        self.voted_for: int = self.disk.get("voted_for", 0)
        stored = range(1, self.disk.get("last_index", 0) + 1)
        self.log: list[Entry] = [Entry(), *(self.disk[f"entry {index}"] for index in stored)]
        # Volatile state.
        self.leader_id = 0
        self.commit_index = 0
        self.state_machine = Store()
        self.votes_granted: set[int] = set()
        # Volatile state of a leader.
        self.next_index: dict[int, int] = {}
        self.match_index: dict[int, int] = {}
        # The open client requests, by session and sequence.
        self.waiting: dict[tuple[int, int], asyncio.Future[Result]] = {}
        self.forwarders: dict[tuple[int, int], int] = {}
        self.timer: asyncio.TimerHandle | None = None
        self.reset_election_timer()

    @property
    def last_log_index(self) -> int:
        return len(self.log) - 1

    def set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, action)

    def persist(self, term: int, voted_for: int) -> None:
        self.current_term = term
        self.voted_for = voted_for
        self.disk.update(term=term, voted_for=voted_for)

    def has_entry(self, index: int, term: int) -> bool:
        return index <= self.last_log_index and self.log[index].term == term

    def put_entry(self, index: int, entry: Entry) -> None:
        """Writes an entry at that index, and drops all that follow it."""
        self.log[index:] = [entry]
        self.disk.update({f"entry {index}": entry, "last_index": index})

    def update_term(self, term: int) -> None:
        """Makes this node a follower if a message has a later term. Every handler begins so."""
        if term > self.current_term:
            if self.leader_id == self.id:
                self.reset_election_timer()
            self.leader_id = 0
            self.votes_granted = set()
            self.persist(term, voted_for=0)

    # Elections.

    def reset_election_timer(self) -> None:
        seconds = self.params["election_timeout"] * self.random.uniform(1, 2)
        self.set_timer(seconds, self.start_election)

    def start_election(self) -> None:
        self.leader_id = 0
        self.votes_granted = set()
        self.persist(self.current_term + 1, voted_for=self.id)
        self.reset_election_timer()
        message = RequestVote(
            term=self.current_term,
            last_log_index=self.last_log_index,
            last_log_term=self.log[-1].term,
        )
        self.broadcast(message)
        self.count_vote(self.id)

    def on_request_vote(self, sender: int, message: RequestVote) -> None:
        self.update_term(message.term)
        theirs = message.last_log_term, message.last_log_index
        up_to_date = theirs >= (self.log[-1].term, self.last_log_index)
        granted = message.term == self.current_term and self.voted_for in (0, sender) and up_to_date
        if granted:
            self.persist(self.current_term, voted_for=sender)
            self.reset_election_timer()
        self.send(sender, Vote(term=self.current_term, granted=granted))

    def on_vote(self, sender: int, message: Vote) -> None:
        self.update_term(message.term)
        if message.term == self.current_term and message.granted and not self.leader_id:
            self.count_vote(sender)

    def count_vote(self, voter: int) -> None:
        self.votes_granted.add(voter)
        if self.id in self.votes_granted and 2 * len(self.votes_granted) > len(self.nodes):
            self.become_leader()

    def become_leader(self) -> None:
        self.set_leader(self.id)
        self.next_index = dict.fromkeys(self.peers, self.last_log_index + 1)
        self.match_index = dict.fromkeys(self.peers, 0)
        self.send_heartbeats()

    def set_leader(self, leader: int) -> None:
        if leader != self.leader_id:
            self.leader_id = leader
            self.report(Leader(term=self.current_term, id=leader))

    # Replication.

    def send_heartbeats(self) -> None:
        self.set_timer(self.params["heartbeat"], self.send_heartbeats)
        for peer in self.peers:
            self.send_append_entries(peer)

    def send_append_entries(self, peer: int) -> None:
        first = self.next_index[peer]
        message = AppendEntries(
            term=self.current_term,
            prev_log_index=first - 1,
            prev_log_term=self.log[first - 1].term,
            entries=self.log[first : first + self.params["max_entries"]],
            leader_commit=self.commit_index,
        )
        self.send(peer, message)

    def on_append_entries(self, sender: int, message: AppendEntries) -> None:
        self.update_term(message.term)
        is_current = message.term == self.current_term
        if is_current:
            self.set_leader(sender)
            self.reset_election_timer()
        index = message.prev_log_index
        if not is_current or not self.has_entry(index, message.prev_log_term):
            conflict_index = min(index, len(self.log))
            self.send(sender, AppendReply(term=self.current_term, conflict_index=conflict_index))
            return
        for entry in message.entries:
            index += 1
            # Only a conflict shortens the log: this message may be older than what is there.
            if not self.has_entry(index, entry.term):
                self.put_entry(index, entry)
        self.send(sender, AppendReply(term=self.current_term, success=True, match_index=index))
        self.commit_up_to(min(message.leader_commit, index))

    def on_append_reply(self, sender: int, message: AppendReply) -> None:
        self.update_term(message.term)
        if message.term != self.current_term or self.leader_id != self.id:
            return
        before = self.next_index[sender]
        if message.success:
            self.match_index[sender] = max(self.match_index[sender], message.match_index)
            self.advance_commit_index()
        else:
            self.next_index[sender] = min(before, message.conflict_index)
        self.next_index[sender] = max(self.next_index[sender], self.match_index[sender] + 1)
        if self.next_index[sender] != before and self.next_index[sender] <= self.last_log_index:
            self.send_append_entries(sender)

    def advance_commit_index(self) -> None:
        """Commits up to the highest index that a majority holds."""
        held = sorted([self.last_log_index, *self.match_index.values()], reverse=True)
        index = held[len(self.nodes) // 2]
        # An earlier term's entry can still be overwritten, however many nodes hold it.
        if self.log[index].term == self.current_term:
            self.commit_up_to(index)

    def commit_up_to(self, index: int) -> None:
        if index <= self.commit_index:
            return
        entries = self.log[self.commit_index + 1 : index + 1]
        self.commit_index = index
        self.report(Applied(index=index, term=entries[-1].term))
        for entry in entries:
            request = entry.command.request
            result = self.state_machine.apply(entry.command)
            self.respond(request.session, request.sequence, result)

    # Clients.

    async def get(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.GET, request=request))

    async def put(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.PUT, request=request))

    async def cas(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.CAS, request=request))

    async def serve(self, command: Command) -> Result:
        request = command.request
        ensure_session(request, self.random)
        name = request.session, request.sequence
        result = self.waiting.setdefault(name, asyncio.get_running_loop().create_future())
        for _ in range(PATIENCE):
            if self.leader_id == self.id:
                self.propose(command)
            elif self.leader_id:
                self.send(self.leader_id, Forward(command=command))
            await asyncio.wait([result], timeout=self.params["election_timeout"])
            if result.done():
                return result.result()
        return Result(refused=True, hint=self.leader_id)

    def propose(self, command: Command) -> None:
        entry = Entry(term=self.current_term, command=command)
        if entry not in self.log[self.commit_index + 1 :]:
            self.put_entry(self.last_log_index + 1, entry)
            self.send_heartbeats()
            self.advance_commit_index()

    def on_forward(self, sender: int, message: Forward) -> None:
        if self.leader_id == self.id:
            request = message.command.request
            self.forwarders[request.session, request.sequence] = sender
            self.propose(message.command)

    def on_answer(self, sender: int, message: Answer) -> None:
        self.respond(message.session, message.sequence, message.result)

    def respond(self, session: int, sequence: int, result: Result) -> None:
        if waiting := self.waiting.pop((session, sequence), None):
            waiting.set_result(result)
        if forwarder := self.forwarders.pop((session, sequence), None):
            self.send(forwarder, Answer(session=session, sequence=sequence, result=result))
