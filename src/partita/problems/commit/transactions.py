"""Reads a trace as transactions, each with its work, votes and decisions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partita.kit import (
    Call,
    History,
    Injected,
    NotJudged,
    Sent,
    group_by,
    in_order,
    kept_if,
    last_before,
    per_history,
)
from partita.v1.commit import commit_pb2
from partita.v1.commit.commit_pb2 import Decided, Decision, Outcome, Prepare, Vote, Work
from partita.v1.commit.three_phase_commit_pb2 import PreCommit, Ready, StateRequest


class NodeDecision(NamedTuple):
    """A node's Decided report, or the return of the coordinator's Commit."""

    at: int
    time: float
    node: int
    commit: bool
    change: str = ""

    @property
    def verb(self) -> str:
        return "committed" if self.commit else "aborted"


@dataclass(slots=True, eq=False)
class Transaction:
    number: int
    at: int
    time: float
    """These two are of its first call."""
    executes: dict[int, Call[Work, Any]] = field(default_factory=dict)
    """By participant."""
    commit_call: Call[commit_pb2.Transaction, Outcome] | None = None
    yes_votes: dict[int, Sent[Vote]] = field(default_factory=dict)
    """By participant, its first Vote for yes."""
    prepared_at: dict[int, int] = field(default_factory=dict)
    """By node, where a Prepare first reached it."""
    told_at: dict[int, int] = field(default_factory=dict)
    """By node, where a Decision first reached it."""
    messages: list[Sent[Any]] = field(default_factory=list)
    decisions: list[NodeDecision] = field(default_factory=list)
    decided: dict[int, NodeDecision] = field(default_factory=dict)
    """Each node's first decision."""

    @property
    def first_commit(self) -> NodeDecision | None:
        return next((each for each in self.decisions if each.commit), None)

    @property
    def first_abort(self) -> NodeDecision | None:
        return next((each for each in self.decisions if not each.commit), None)

    def sends(self, *kinds: type, before: float = float("inf")) -> list[Sent[Any]]:
        """Returns its messages of these types that were sent before that position."""
        return [s for s in self.messages if isinstance(s.message, kinds) and s.at < before]

    def __str__(self) -> str:
        return f"transaction {self.number}"


def coordinator(history: History) -> int:
    return history.nodes[0]


def participants(history: History) -> tuple[int, ...]:
    return history.nodes[1:]


@per_history
def transactions_of(history: History) -> list[Transaction]:
    """Returns the run's transactions. What names another is older, on a standing cluster."""
    by_number: dict[int, Transaction] = {}
    for call in history.calls():
        number = call.request.transaction
        if number not in by_number:
            by_number[number] = Transaction(number, call.at, call.time)
        if call.rpc == "Execute":
            by_number[number].executes[call.node] = call
        else:
            by_number[number].commit_call = call

    def named_by(message: Any, at: int) -> Transaction | None:
        transaction = by_number.get(message.transaction)
        return transaction if transaction and transaction.at < at else None

    kinds = (Vote, Decision, PreCommit, Ready, StateRequest)
    sends: list[Sent[Any]] = in_order(*map(history.sends, kinds))
    for sent in sends:
        if transaction := named_by(sent.message, sent.at):
            transaction.messages.append(sent)
            is_yes = isinstance(sent.message, Vote) and sent.message.yes
            if is_yes and sent.node != coordinator(history):
                transaction.yes_votes.setdefault(sent.node, sent)
    for prepare in history.deliveries(Prepare):
        if transaction := named_by(prepare.message, prepare.sent.at):
            transaction.prepared_at.setdefault(prepare.node, prepare.at)
    for told in history.deliveries(Decision):
        if transaction := named_by(told.message, told.sent.at):
            transaction.told_at.setdefault(told.node, told.at)
    for end in history.returns("Commit"):
        decision = NodeDecision(end.at, end.time, end.node, end.response.committed)
        by_number[end.call.request.transaction].decisions.append(decision)
    for report in history.reports(Decided):
        if transaction := named_by(report.message, report.at):
            commit, change = report.message.commit, report.message.change
            decision = NodeDecision(report.at, report.time, report.node, commit, change)
            transaction.decisions.append(decision)
    for transaction in by_number.values():
        transaction.decisions.sort()
        for decision in transaction.decisions:
            transaction.decided.setdefault(decision.node, decision)
    return list(by_number.values())


def kept_if_any(
    history: History, tests_it: Callable[[Transaction], object], reason: str
) -> NotJudged | None:
    """Returns the result of a check that found nothing: kept only if some transaction tested it."""
    return kept_if(any(map(tests_it, transactions_of(history))), reason)


def last_crash(
    history: History, node: int, *, after: int = -1, before: float = float("inf")
) -> tuple[int, ...]:
    """Returns the position of the node's last crash in that stretch, or an empty tuple."""
    crash = last_before(_crashes_by_node(history)[node], before)
    return (crash.at,) if crash and crash.at > after else ()


@per_history
def _crashes_by_node(history: History) -> dict[int, list[Injected]]:
    return group_by(history.faults("crash"), lambda crash: crash.node)
