"""Rebuilds the logs of Raft's leaders, and what is committed, from messages alone."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    NotJudged,
    Reported,
    Sent,
    connected_majority,
    dispatch,
    kept_if,
    liveness,
    per_history,
    safety,
)
from partita.kit.text import name_nodes
from partita.problems.store.raft_elections import led_terms
from partita.problems.store.raft_messages import RaftEvent, deliveries, sends, several_nodes
from partita.problems.store.requests import requests_of
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, Applied
from partita.v1.store.store_pb2 import Command


class _Entry(NamedTuple):
    """An entry, as it was first sent."""

    at: int
    prev_term: int
    command: Command


@dataclass(frozen=True, slots=True, order=True)
class Commit:
    """The moment at which a leader could first tell that an entry is committed."""

    at: int
    index: int
    term: int
    leader_term: int


class Logs:
    """The logs as one pass over the trace shows them, and the first mistake of each kind."""

    def __init__(self, history: History) -> None:
        self.terms: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each term's leader, the term at each index that it has named."""
        self.entries: dict[tuple[int, int], _Entry] = {}
        """By index and term."""
        self.commits: dict[int, Commit] = {}
        """By index."""
        self.commits_by_value: dict[str, Commit] = {}
        self.applied: dict[int, int] = {}
        """By node, the highest index that it has reported."""
        self.mismatch: Finding | None = None
        self.early_commit: Finding | None = None
        self._size, self._certain = len(history.nodes), history.certain
        self._commit_index = 0
        self._match_indexes: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By term and follower, the highest index that its leader has had acknowledged."""
        self._last_received: dict[tuple[int, int, int], int] = {}
        """By follower, leader and term: the last index in any AppendEntries that has arrived."""
        self._leading: dict[int, int] = {}
        """By node, the term that it last led, unless it has crashed since."""
        dispatch(
            (sends(history, AppendEntries), self._on_entries_sent),
            (deliveries(history, AppendEntries), self._on_entries_received),
            (sends(history, AppendReply), self._on_reply_sent),
            (deliveries(history, AppendReply), self._on_reply_received),
            (history.reports(Applied), self._on_applied),
            (history.faults("crash"), lambda crash: self._leading.pop(crash.node, None)),
        )

    def _on_entries_sent(self, sent: Sent[AppendEntries]) -> None:
        message = sent.message
        # A message of an earlier term may have waited in a queue of the sender's own.
        earlier = 0 if self._certain else self._leading.get(sent.node, 0)
        self._leading[sent.node] = max(earlier, message.term)
        terms, prev_term = self.terms[message.term], message.prev_log_term
        terms[message.prev_log_index] = prev_term
        for index, entry in enumerate(message.entries, message.prev_log_index + 1):
            first = self.entries.get((index, entry.term))
            if first is None:
                self.entries[index, entry.term] = _Entry(sent.at, prev_term, entry.command)
            elif not self.mismatch and (
                first.prev_term != prev_term or first.command != entry.command
            ):
                how = "another command" if first.prev_term == prev_term else "another entry before"
                text = f"node {sent.node} sent entry {index} of term {entry.term} with {how}"
                self.mismatch = Finding(f"{text} than when it was first sent", (first.at, sent.at))
            terms[index] = prev_term = entry.term
        if message.leader_commit > self._commit_index and not self.early_commit:
            claim = f"sent leader_commit {message.leader_commit}"
            self.early_commit = self._too_early(sent, claim, message.leader_commit)

    def _on_entries_received(self, delivered: Delivered[AppendEntries]) -> None:
        message = delivered.message
        link = delivered.node, delivered.sender, message.term
        last = message.prev_log_index + len(message.entries)
        self._last_received[link] = max(last, self._last_received.get(link, 0))

    def _on_reply_sent(self, sent: Sent[AppendReply]) -> None:
        if not sent.message.success or self.mismatch:
            return
        index, term = sent.message.match_index, sent.message.term
        last = self._last_received.get((sent.node, sent.to, term))
        if last is None:
            why = "from which no AppendEntries of that term had come"
        elif index > max(last, self._commit_index):
            why = f"whose AppendEntries had only reached index {last}. The rest may differ"
        else:
            return
        text = f"in term {term}, node {sent.node} acknowledged index {index} to node {sent.to}"
        self.mismatch = Finding(f"{text}, {why}", (sent.at,))

    def _on_reply_received(self, delivered: Delivered[AppendReply]) -> None:
        reply, term = delivered.message, delivered.message.term
        match_indexes = self._match_indexes[term]
        is_news = reply.success and reply.match_index > match_indexes.get(delivered.sender, 0)
        if not is_news or self._leading.get(delivered.node) != term:
            return
        match_indexes[delivered.sender] = reply.match_index
        highest = sorted(match_indexes.values(), reverse=True)
        followers_needed = self._size // 2
        if 0 < followers_needed <= len(highest):
            on_majority = highest[followers_needed - 1]
            if self.terms[term].get(on_majority) == term:
                self._commit(delivered.at, term, on_majority)
        if len(highest) == self._size - 1:  # What every node holds, no leader can lack.
            self._commit(delivered.at, term, highest[-1])

    def _commit(self, at: int, leader_term: int, index: int) -> None:
        """Commits the entry at this index of that term's leader, and all before it."""
        self._commit_index = max(self._commit_index, index)
        term = self.terms[leader_term].get(index, 0)
        while index not in self.commits and (entry := self.entries.get((index, term))):
            commit = self.commits[index] = Commit(at, index, term, leader_term)
            value = entry.command.request.value
            if value not in self.commits_by_value or self.commits_by_value[value].index > index:
                self.commits_by_value[value] = commit
            index, term = index - 1, entry.prev_term

    def _on_applied(self, report: Reported[Applied]) -> None:
        index, term = report.message.index, report.message.term
        self.applied[report.node] = max(index, self.applied.get(report.node, 0))
        if self.early_commit:
            return
        if index > self._commit_index:
            self.early_commit = self._too_early(report, f"applied entry {index}", index)
        elif (commit := self.commits.get(index)) and commit.term != term:
            self.early_commit = Finding(
                f"node {report.node} applied an entry of term {term} at index {index}, but the one "
                f"that is committed there is of term {commit.term}",
                (commit.at, report.at),
            )

    def _too_early(self, event: RaftEvent, claim: str, index: int) -> Finding:
        """Explains why the node could not yet take the entry at this index for committed."""
        term = self._leading.get(event.node, 0)
        followers = (node for node, last in self._match_indexes[term].items() if last >= index)
        holders = sorted({event.node, *followers})
        if not term:
            why = f"the log was committed only up to index {self._commit_index}"
        elif 2 * len(holders) > self._size:
            why = (
                f"it leads term {term}, and no entry of that term was on a majority yet. Until "
                f"then a later leader may overwrite entry {index}, though {name_nodes(holders)} "
                "hold it"
            )
        else:
            why = f"by the replies of term {term}, that entry was only at {name_nodes(holders)}"
        return Finding(f"node {event.node} {claim}, but {why}", (event.at,))


logs_of = per_history(Logs)


@safety("log-matching", needs=(several_nodes,), from_boot=True)
def log_matching(history: History) -> CheckResult:
    """Entries with the same index and term have the same command, and the same entry before them. A
    follower acknowledges only what its term's leader has shown it."""
    logs = logs_of(history)
    return logs.mismatch or kept_if(logs.entries, "no entry was sent")


@safety("commitment", needs=(several_nodes,), from_boot=True)
def commitment(history: History) -> CheckResult:
    """An entry is committed once a leader knows that it, or a later one, is of the leader's own
    term and on a majority; or that it is on every node. Only then is it applied, named in
    `leader_commit`, or answered as a write."""
    logs = logs_of(history)
    if logs.early_commit:
        return logs.early_commit
    for request in requests_of(history):
        commit, answer = logs.commits_by_value.get(request.value), request.answer
        if answer and request.wrote and not (commit and commit.at < answer.at):
            text = f"{request.describe(answer)}, but no committed entry held it"
            return Finding(text, (request.at, answer.at))
    return None if logs.entries else NotJudged("no entry was sent")


@liveness("replication", needs=(several_nodes,))
def replication(history: History) -> CheckResult:
    """Every node of a connected majority comes to apply the writes that the last leader answered.

    Older writes are left out: a leader with no entry of its own may never learn what its
    predecessors committed.
    """
    if not (majority := connected_majority(history)):
        return NotJudged("no majority was up and connected at the end")
    logs, last_term = logs_of(history), max(led_terms(history), default=0)
    commits = (logs.commits_by_value.get(each.value) for each in requests_of(history) if each.wrote)
    commit = max((each for each in commits if each and each.term == last_term), default=None)
    if not commit:
        return NotJudged("the last leader answered no write")
    for node in majority:
        if (applied := logs.applied.get(node, 0)) < commit.index:
            return Finding(
                f"entry {commit.index} was committed by the last leader, but node {node}, which is "
                f"up and connected, has reported Applied only up to index {applied}",
                (commit.at,),
            )
    return None
