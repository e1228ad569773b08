"""The leaders' logs and what is committed, rebuilt from messages alone."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    connected_majority,
    per_history,
)
from partita.kit.text import name_nodes
from partita.problems.store.raft_elections import leaders_of
from partita.problems.store.raft_trace import Step, several_nodes, steps_of
from partita.problems.store.requests import requests_of
from partita.v1.store.store_pb2 import Command


class Sent(NamedTuple):
    """An entry, as it was first seen."""

    at: int
    prev_term: int
    command: Command


@dataclass(frozen=True, slots=True, order=True)
class Commit:
    at: int
    index: int
    term: int
    by: int
    """The term of the leader that could first tell."""


class Logs:
    def __init__(self, history: History) -> None:
        self.terms: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each term's leader, the term at each index that it has named."""
        self.commits: dict[int, Commit] = {}
        self.writes: dict[str, Commit] = {}
        """By value."""
        self.applied: dict[int, int] = {}
        self.mismatch: Finding | None = None
        self.early: Finding | None = None
        self._size, self._top = len(history.scenario.nodes), 0
        self._certain = history.certain
        self._entries: dict[tuple[int, int], Sent] = {}
        self._acks: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._reach: dict[tuple[int, int, int], int] = {}
        """By follower, leader and term: the last index in any AppendEntries that has arrived."""
        self._leading: dict[int, int] = {}
        handlers = {
            ("sends", "AppendEntries"): self._offer,
            ("receives", "AppendEntries"): self._arrive,
            ("sends", "AppendReply"): self._acknowledge,
            ("receives", "AppendReply"): self._count,
            ("reports", "Applied"): self._apply,
            ("crashes", ""): self._crash,
        }
        for step in steps_of(history):
            if handler := handlers.get((step.verb, step.type)):
                handler(step)

    @property
    def has_entries(self) -> bool:
        return bool(self._entries)

    def _crash(self, step: Step) -> None:
        self._leading.pop(step.node, None)

    def _offer(self, step: Step) -> None:
        message = step.message
        # A message of an earlier term may have waited in a queue of the sender's own.
        earlier = 0 if self._certain else self._leading.get(step.node, 0)
        self._leading[step.node] = max(earlier, message.term)
        terms, prev_term = self.terms[message.term], message.prev_log_term
        terms[message.prev_log_index] = prev_term
        for index, entry in enumerate(message.entries, message.prev_log_index + 1):
            sent = Sent(step.at, prev_term, entry.command)
            first = self._entries.setdefault((index, entry.term), sent)
            if first is not sent and first[1:] != sent[1:] and not self.mismatch:
                how = "another command" if first.prev_term == prev_term else "another entry before"
                text = f"node {step.node} sent entry {index} of term {entry.term} with {how}"
                self.mismatch = Finding(f"{text} than when it was first sent", (first.at, step.at))
            terms[index] = prev_term = entry.term
        if message.leader_commit > self._top and not self.early:
            claim = f"node {step.node} sent leader_commit {message.leader_commit}"
            self._too_early(step, claim, message.leader_commit)

    def _arrive(self, step: Step) -> None:
        message, link = step.message, (step.node, step.peer, step.message.term)
        last = message.prev_log_index + len(message.entries)
        self._reach[link] = max(last, self._reach.get(link, 0))

    def _acknowledge(self, step: Step) -> None:
        if not step.message.success or self.mismatch:
            return
        index, term = step.message.match_index, step.message.term
        reach = self._reach.get((step.node, step.peer, term))
        if reach is None:
            why = "from which no AppendEntries of that term had come"
        elif index > max(reach, self._top):
            why = f"whose AppendEntries had only reached index {reach}. The rest may differ"
        else:
            return
        told = f"in term {term}, node {step.node} acknowledged index {index} to node {step.peer}"
        self.mismatch = Finding(f"{told}, {why}", (step.at,))

    def _count(self, step: Step) -> None:
        message = step.message
        term, acks = message.term, self._acks[message.term]
        news = message.success and message.match_index > acks.get(step.peer, 0)
        if not news or self._leading.get(step.node) != term:
            return
        acks[step.peer] = message.match_index
        held = sorted(acks.values(), reverse=True)
        for index in held[self._size // 2 - 1 : self._size // 2]:
            if self.terms[term].get(index) == term:
                self._commit(step, index)
        if len(held) == self._size - 1:  # What every node holds, no leader can lack.
            self._commit(step, held[-1])

    def _commit(self, step: Step, index: int) -> None:
        self._top = max(self._top, index)
        term = self.terms[step.message.term].get(index, 0)
        while index not in self.commits and (sent := self._entries.get((index, term))):
            self.commits[index] = commit = Commit(step.at, index, term, step.message.term)
            value = sent.command.request.value
            if value not in self.writes or self.writes[value].index > index:
                self.writes[value] = commit
            index, term = index - 1, sent.prev_term

    def _apply(self, step: Step) -> None:
        index, term = step.message.index, step.message.term
        self.applied[step.node] = max(index, self.applied.get(step.node, 0))
        if self.early:
            return
        if index > self._top:
            self._too_early(step, f"node {step.node} applied entry {index}", index)
        elif (commit := self.commits.get(index)) and commit.term != term:
            self.early = Finding(
                f"node {step.node} applied an entry of term {term} at index {index}, but the one "
                f"that is committed there is of term {commit.term}",
                (commit.at, step.at),
            )

    def _too_early(self, step: Step, claim: str, index: int) -> None:
        term = self._leading.get(step.node, 0)
        holders = sorted({step.node, *(n for n, last in self._acks[term].items() if last >= index)})
        if not term:
            why = f"the log was committed only up to index {self._top}"
        elif 2 * len(holders) > self._size:
            why = (
                f"it leads term {term}, and no entry of that term was on a majority yet. Until "
                f"then a later leader may overwrite entry {index}, though {name_nodes(holders)} "
                "hold it"
            )
        else:
            why = f"by the replies of term {term}, that entry was only at {name_nodes(holders)}"
        self.early = Finding(f"{claim}, but {why}", (step.at,))


logs_of = per_history(Logs)


def _mismatch(history: History) -> CheckResult:
    logs = logs_of(history)
    if logs.mismatch or logs.has_entries:
        return logs.mismatch
    return NotJudged("no entry was sent")


LOG_MATCHING = Property(
    "log-matching",
    "Entries with the same index and term have the same command, and the same entry before them. A "
    "follower acknowledges only what its term's leader has shown it.",
    _mismatch,
    from_boot=True,
    needs=(several_nodes,),
)


def _uncommitted(history: History) -> CheckResult:
    logs = logs_of(history)
    if logs.early:
        return logs.early
    for asked in requests_of(history):
        commit = logs.writes.get(asked.request.value)
        if asked.wrote and not (commit and commit.at < asked.answers[0].at):
            answer = asked.answers[0]
            told = f"{asked} {asked.outcome(answer)} at node {answer.node}"
            return Finding(f"{told}, but no committed entry held it", (asked.at, answer.at))
    return None if logs.has_entries else NotJudged("no entry was sent")


COMMITMENT = Property(
    "commitment",
    "An entry is committed once a leader knows that it, or a later one, is of the leader's own "
    "term and on a majority; or that it is on every node. Only then is it applied, named in "
    "`leader_commit`, or answered as a write.",
    _uncommitted,
    from_boot=True,
    needs=(several_nodes,),
)


def _left_behind(history: History) -> CheckResult:
    """A leader with no entry of its own may never learn what its predecessors committed."""
    logs, last_term = logs_of(history), max(leaders_of(history), default=0)
    written = (logs.writes.get(each.request.value) for each in requests_of(history) if each.wrote)
    commit = max((c for c in written if c and c.term == last_term), default=None)
    if not (majority := connected_majority(history)):
        return NotJudged("no majority was up and connected at the end")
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


REPLICATION = Property(
    "replication",
    "Every node of a connected majority comes to apply the writes that the last leader answered.",
    _left_behind,
    at_end=True,
    needs=(several_nodes,),
)
