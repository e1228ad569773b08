"""An empty entry each term, ReadIndex, refusals, sending ahead, and back-off by whole terms."""

import asyncio

from partita import Node
from partita.v1.store.raft_pb2 import (
    AppendEntries,
    AppendReply,
    Applied,
    Entry,
    Leader,
    RequestVote,
    Vote,
)
from partita.v1.store.store_pb2 import Command, Result


class ReadIndexRaft(Node):
    def start(self):
        self.term, self.vote = self.disk.get("ballot", [0, None])
        self.log = [Entry(), *self.disk.get("log", AppendEntries()).entries]
        self.state, self.hint, self.alarm = "follower", 0, None
        self.committed = self.round = 0
        self.data, self.done, self.watchers = {}, {}, []
        self.wind()

    def save_ballot(self):
        self.disk["ballot"] = [self.term, self.vote]

    def save_log(self):
        self.disk["log"] = AppendEntries(entries=self.log[1:])

    def wind(self):
        if self.alarm:
            self.alarm.cancel()
        later = asyncio.get_running_loop().call_later
        if self.state == "leader":
            self.alarm = later(self.params["heartbeat"], self.pulse)
        else:
            wait = self.params["election_timeout"] * (1 + self.random.random())
            self.alarm = later(wait, self.campaign)

    def notice(self, term):
        if term > self.term:
            led, self.state = self.state == "leader", "follower"
            self.term, self.vote, self.hint = term, None, 0
            self.save_ballot()
            if led:
                self.wind()
                self.wake()

    def is_majority(self, nodes):
        return len(nodes) > len(self.nodes) // 2

    def campaign(self):
        self.state, self.term, self.vote = "candidate", self.term + 1, self.id
        self.voters = []
        self.save_ballot()
        self.wind()
        term, index = self.log_end()
        self.broadcast(RequestVote(term=self.term, last_log_index=index, last_log_term=term))
        self.tally(self.id)

    def log_end(self):
        return self.log[-1].term, len(self.log) - 1

    def is_up_to_date(self, message):
        return (message.last_log_term, message.last_log_index) >= self.log_end()

    def on_request_vote(self, sender, message):
        self.notice(message.term)
        free = message.term == self.term and self.vote in (None, sender)
        if granted := free and self.is_up_to_date(message):
            self.vote = sender
            self.save_ballot()
            self.wind()
        self.send(sender, Vote(term=self.term, granted=granted))

    def on_vote(self, sender, message):
        self.notice(message.term)
        if self.state == "candidate" and message.granted and message.term == self.term:
            self.tally(sender)

    def tally(self, voter):
        self.voters.append(voter)
        if self.is_majority(set(self.voters)):
            self.state = "leader"
            self.report(Leader(term=self.term, id=self.id))
            self.next = dict.fromkeys(self.peers, len(self.log))
            self.match, self.echoed = dict.fromkeys(self.peers, 0), dict.fromkeys(self.peers, 0)
            self.append(Command())

    def append(self, command):
        self.log.append(Entry(term=self.term, command=command))
        self.pulse()
        self.save_log()
        self.advance()

    def pulse(self):
        self.round += 1
        for peer in self.peers:
            self.feed(peer)
        self.wind()

    def feed(self, peer):
        prev = self.next[peer] - 1
        entries = self.log[prev + 1 :][: self.params["max_entries"]]
        self.next[peer] += len(entries)
        message = AppendEntries(term=self.term, entries=entries, round=self.round)
        message.prev_log_index, message.prev_log_term = prev, self.log[prev].term
        message.leader_commit = self.committed
        self.send(peer, message)

    def on_append_entries(self, sender, message):
        self.notice(message.term)
        if message.term < self.term:
            self.send(sender, AppendReply(term=self.term, conflict_index=len(self.log)))
            return
        self.state, self.hint = "follower", sender
        self.wind()
        prev, reply = message.prev_log_index, AppendReply(term=self.term, round=message.round)
        if prev >= len(self.log):
            reply.conflict_index = len(self.log)
        elif self.log[prev].term != message.prev_log_term:
            reply.conflict_index = [entry.term for entry in self.log].index(self.log[prev].term)
        else:
            reply.success, reply.match_index = True, prev + len(message.entries)
            self.merge(prev, message.entries)
            self.learn(message)
        self.send(sender, reply)

    def merge(self, prev, entries):
        own = self.log[prev + 1 : prev + 1 + len(entries)]
        if [entry.term for entry in own] != [entry.term for entry in entries]:
            self.log[prev + 1 :] = entries
            self.save_log()

    def learn(self, message):
        self.commit(min(message.leader_commit, message.prev_log_index + len(message.entries)))

    def on_append_reply(self, sender, message):
        self.notice(message.term)
        if self.state == "leader" and message.term == self.term:
            self.take_reply(sender, message)

    def take_reply(self, sender, message):
        self.echoed[sender] = max(self.echoed[sender], message.round)
        if message.success:
            self.match[sender] = max(self.match[sender], message.match_index)
            self.next[sender] = max(self.next[sender], self.match[sender] + 1)
            self.advance()
            if self.next[sender] < len(self.log):
                self.feed(sender)
        else:
            back = min(self.next[sender], message.conflict_index)
            self.next[sender] = max(self.match[sender] + 1, back)
        self.wake()

    def may_count(self, index):
        return self.log[index].term == self.term

    def advance(self):
        for index in range(len(self.log) - 1, self.committed, -1):
            holders = [self.id, *(peer for peer in self.peers if self.match[peer] >= index)]
            if self.is_majority(holders) and self.may_count(index):
                self.commit(index)
                return

    def commit(self, index):
        while self.committed < index:
            self.committed += 1
            entry = self.log[self.committed]
            self.report(Applied(index=self.committed, term=entry.term))
            if entry.command.kind != Command.NOOP and not self.is_repeat(entry.command.request):
                self.execute(entry.command)

    def is_repeat(self, request):
        return (request.session, request.sequence) in self.done

    def execute(self, command):
        request = command.request
        found = self.data.get(request.key, "")
        if writes := command.kind == Command.PUT or found == request.expected:
            self.data[request.key] = request.value
        self.done[request.session, request.sequence] = Result(swapped=writes, value=found)

    def wake(self):
        for watcher in self.watchers:
            watcher.set()

    async def leads_until(self, condition):
        term = self.term
        self.watchers.append(watcher := asyncio.Event())
        while self.state == "leader" and self.term == term and not condition():
            await watcher.wait()
            watcher.clear()
        self.watchers.remove(watcher)
        return self.state == "leader" and self.term == term

    async def has_caught_up(self):
        return await self.leads_until(lambda: self.log[self.committed].term == self.term)

    async def still_leads(self):
        self.pulse()
        asked = self.round
        return await self.leads_until(
            lambda: self.is_majority([self.id, *(p for p in self.peers if self.echoed[p] >= asked)])
        )

    async def get(self, request):
        if await self.has_caught_up() and await self.still_leads():
            return Result(value=self.data.get(request.key, ""))
        return Result(refused=True, hint=self.hint)

    async def write(self, kind, request):
        if self.state == "leader":
            index = len(self.log)
            self.append(Command(kind=kind, request=request))
            if await self.leads_until(lambda: self.committed >= index):
                return self.done[request.session, request.sequence]
        return Result(refused=True, hint=self.hint)

    def put(self, request):
        return self.write(Command.PUT, request)

    def cas(self, request):
        return self.write(Command.CAS, request)
