"""Checks that a Raft node's later messages keep to what its earlier ones showed that it holds."""

from collections import defaultdict
from dataclasses import dataclass, field

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    Sent,
    in_order,
    kept_if,
    per_history,
    safety,
)
from partita.problems.store.raft_logs import logs_of
from partita.problems.store.raft_messages import (
    RaftEvent,
    RaftMessage,
    all_sends,
    deliveries,
    several_nodes,
)
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, RequestVote, Vote


@dataclass(frozen=True, slots=True, order=True)
class _LogEnd:
    """The last entry of a log. The greater of two is the more up to date."""

    term: int
    index: int

    def __str__(self) -> str:
        return f"index {self.index} of term {self.term}"


@dataclass(frozen=True, slots=True)
class _HeldEntry:
    """An entry that a node has acknowledged, or has counted itself for as a leader."""

    at: int
    in_term: int
    """The term in which it did."""
    index: int
    term: int

    def __str__(self) -> str:
        return f"entry {self.index} of term {self.term}"


@dataclass(slots=True)
class _NodeState:
    """What the trace has shown of one node so far."""

    held: _HeldEntry | None = None
    leader_term: int = 0
    """The latest term of a leader that has reached it. A later leader may overwrite `held`."""
    promise: Sent[RaftMessage] | None = None
    """Its first binding message of the latest term."""
    crashed_at: int = -1
    unanswered: int = 0
    """AppendEntries that it has not answered. It may answer them in any order, or never."""
    fitting_terms: set[int | None] = field(default_factory=set)
    """For each since it had answered all: its term if it follows on from `held`, and else None."""

    def hold(self, entry: _HeldEntry) -> None:
        if not self.held or (entry.in_term, entry.index) > (self.held.in_term, self.held.index):
            self.held = entry

    def receive(self, message: AppendEntries) -> None:
        term, held = message.term, self.held
        fits = held and held.in_term == term and message.prev_log_index <= held.index
        self.leader_term = max(self.leader_term, term)
        self.unanswered += 1
        self.fitting_terms.add(term if fits else None)

    def crash(self, at: int) -> None:
        self.crashed_at = at
        self.unanswered = 0
        self.fitting_terms.clear()

    def held_beyond(self, end: _LogEnd, election_term: int) -> _HeldEntry | None:
        """Returns an entry that it must still hold in that election, if it lies past that end."""
        held = self.held
        if held and self.leader_term <= held.in_term < election_term:
            return held if end < _LogEnd(held.term, held.index) else None
        return None

    def hint(self, since: int) -> str:
        """Returns a sentence on the likely cause of forgetting something since that position."""
        if self.crashed_at > since:
            return "It crashed in between: was that on its disk?"
        return "Only a conflict with a later leader's entry may shorten a log"


class _Promises:
    """One pass over the trace, which keeps the first broken promise of each kind."""

    def __init__(self, history: History) -> None:
        self.forgotten: Finding | None = None
        self.outdated_vote: Finding | None = None
        self.asked_while_holding = False
        """Whether a node that held an entry got a RequestVote."""
        self.sent_after_crash = False
        """Whether a node that had promised something crashed, and later sent a message."""
        self._logs = logs_of(history)
        self._replies_may_repeat = history.of_program
        """A reply may be sent again when its call fails, so replies cannot be counted off."""
        self._candidates: dict[tuple[int, int], _LogEnd] = {}
        """By candidate and term."""
        own_commits = {
            commit.at: _HeldEntry(commit.at, commit.leader_term, commit.index, commit.term)
            for commit in sorted(self._logs.commits.values())
            if commit.term == commit.leader_term
        }
        events: list[RaftEvent] = in_order(
            all_sends(history),
            deliveries(history, RequestVote),
            deliveries(history, AppendEntries),
            (reply for reply in history.deliveries(AppendReply) if reply.at in own_commits),
            history.faults("crash"),
        )
        states: defaultdict[int, _NodeState] = defaultdict(_NodeState)
        for event in events:
            state = states[event.node]
            if isinstance(event, Sent):
                self._on_send(event, state)
            elif not isinstance(event, Delivered):
                state.crash(event.at)
            elif isinstance(event.message, AppendEntries):
                state.receive(event.message)
            elif isinstance(event.message, AppendReply):
                state.hold(own_commits[event.at])
            elif state.held:
                self.asked_while_holding = True

    def _on_send(self, sent: Sent[RaftMessage], state: _NodeState) -> None:
        message, promise = sent.message, state.promise
        if promise and promise.at < state.crashed_at:
            self.sent_after_crash = True
        if isinstance(message, AppendReply):
            self._on_reply(sent, message, state)
            if not message.success:
                return
        elif isinstance(message, RequestVote):
            self._on_candidacy(sent, message, state)
        elif isinstance(message, Vote):
            if not message.granted:
                return
            self._on_vote(sent, state)
        if not promise or message.term > promise.message.term:
            state.promise = sent
        elif message.term < promise.message.term and promise.at < state.crashed_at:
            self.forgotten = self.forgotten or Finding(
                f"node {sent.node} sent {promise.event.type} in term {promise.message.term}, and "
                f"later {sent.event.type} in term {message.term}. {state.hint(promise.at)}",
                (promise.at, sent.at),
            )

    def _on_reply(self, sent: Sent[RaftMessage], reply: AppendReply, state: _NodeState) -> None:
        held = state.held
        if reply.success:
            if term := self._logs.terms[reply.term].get(reply.match_index):
                state.hold(_HeldEntry(sent.at, reply.term, reply.match_index, term))
        elif held and state.unanswered > 0 and state.fitting_terms == {reply.term}:
            self.forgotten = self.forgotten or Finding(
                f"node {sent.node} acknowledged {held}, but later in term {held.in_term} it "
                f"rejected an AppendEntries that needed no more. {state.hint(held.at)}",
                (held.at, sent.at),
            )
        state.unanswered = max(0, state.unanswered - 1)
        if not state.unanswered and not self._replies_may_repeat:
            state.fitting_terms.clear()

    def _on_candidacy(
        self, sent: Sent[RaftMessage], request: RequestVote, state: _NodeState
    ) -> None:
        end = _LogEnd(request.last_log_term, request.last_log_index)
        self._candidates[sent.node, request.term] = end
        if held := state.held_beyond(end, request.term):
            self.forgotten = self.forgotten or Finding(
                f"node {sent.node} held {held}, but then stood for election with a log that ends "
                f"at {end}. {state.hint(held.at)}",
                (held.at, sent.at),
            )

    def _on_vote(self, sent: Sent[RaftMessage], state: _NodeState) -> None:
        term = sent.message.term
        end = self._candidates.get((sent.to, term))
        if end and not self.outdated_vote and (held := state.held_beyond(end, term)):
            text = (
                f"node {sent.node} held {held}, but voted for node {sent.to}, whose log ends at "
                f"{end}"
            )
            if state.crashed_at > held.at:
                text += f". {state.hint(held.at)}"
            self.outdated_vote = Finding(text, (held.at, sent.at))


_promises_of = per_history(_Promises)


@safety("up-to-date", needs=(several_nodes,), from_boot=True)
def up_to_date(history: History) -> CheckResult:
    """A node votes for no candidate whose log is behind its own: by the last entry's term, and then
    by length."""
    promises = _promises_of(history)
    reason = "no node that held an entry was asked for its vote"
    return promises.outdated_vote or kept_if(promises.asked_while_holding, reason)


@safety("durability", needs=(several_nodes,), from_boot=True)
def durability(history: History) -> CheckResult:
    """A node keeps each entry that it has acknowledged, until a later leader overwrites it. After a
    restart it never goes back to an earlier term."""
    promises = _promises_of(history)
    reason = "no node came back from a crash"
    return promises.forgotten or kept_if(promises.sent_after_crash, reason)
