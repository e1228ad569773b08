"""Reads a trace as the bank's operations, the replicas' order of them, and their answers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import Call, Delivered, Finding, History, Reported, dispatch, per_history
from partita.kit.text import quoted
from partita.v1.bank.active_replication_pb2 import Answer
from partita.v1.bank.bank_pb2 import Applied, Operation, Result


class Outcome(NamedTuple):
    """A `Result` as a plain value."""

    balance: int
    refused: bool = False

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        return cls(result.balance, result.refused)

    def __str__(self) -> str:
        return f"{self.balance} (refused)" if self.refused else str(self.balance)


def apply(operation: Operation, balance: int) -> Outcome:
    """Returns what the bank's rules make of an operation on this balance."""
    match operation.kind:
        case Operation.OPEN:
            return Outcome(operation.amount)
        case Operation.DEPOSIT:
            return Outcome(balance + operation.amount)
        case Operation.WITHDRAW if operation.amount > balance:
            return Outcome(balance, refused=True)
        case Operation.WITHDRAW:
            return Outcome(balance - operation.amount)
        case Operation.INTEREST:
            return Outcome(balance + balance * operation.amount // 100)
    return Outcome(balance)


class Vote(NamedTuple):
    """Another replica's Answer, as it reached a front end."""

    at: int
    outcome: Outcome


@dataclass(eq=False)
class Execution:
    """One call of Execute, and what the replicas made of it."""

    call: Call[Operation, Result]
    right: Outcome | None = None
    """The outcome at its place in the replicas' order, once it has one."""
    applied_at: dict[int, int] = field(default_factory=dict)
    """By replica, where it reported the operation."""
    votes: dict[int, Vote] = field(default_factory=dict)
    """By replica, its first Answer while the call was open."""

    @property
    def returned(self) -> Outcome | None:
        return None if self.call.response is None else Outcome.of(self.call.response)

    @property
    def summary(self) -> str:
        """The operation in a few words, like `interest 10%`."""
        kind, amount = self.call.request.kind, self.call.request.amount
        if kind == Operation.BALANCE or kind not in Operation.Kind.values():
            return "balance"
        unit = "%" if kind == Operation.INTEREST else ""
        return f"{Operation.Kind.Name(kind).lower()} {amount}{unit}"

    def __str__(self) -> str:
        return f"{self.summary} (operation {self.call.request.id[:40]})"


class Operations:
    """The run's operations and their order. The first replica to reach a place decides it."""

    def __init__(self, history: History) -> None:
        self.by_id: dict[str, Execution] = {}
        self.order: list[Execution] = []
        self.misapplied: Finding | None = None
        """The first operation that a replica made up, repeated, or gave a wrong result."""
        self.divergence: Finding | None = None
        """The first difference between the replicas' orders. With one, no result is right."""
        self._has_all_calls = history.has_all_calls
        self._counts = Counter[int]()
        self._balances: dict[int, int] = {}
        """By replica, its balance after the last operation that it applied."""
        self._lost_track_of: set[int] = set()
        """The replicas that have left the order, whose later reports say nothing more."""
        dispatch(
            (history.calls(), self._on_call),
            (history.reports(Applied), self._on_applied),
            (history.deliveries(Answer), self._on_answer),
        )

    def _on_call(self, call: Call[Operation, Result]) -> None:
        self.by_id[call.request.id] = Execution(call)

    def _on_answer(self, answer: Delivered[Answer]) -> None:
        execution = self.by_id.get(answer.message.id)
        if not execution or answer.sender == answer.node or execution.call.node != answer.node:
            return
        returned_at = execution.call.returned_at
        if returned_at is None or answer.at < returned_at:
            vote = Vote(answer.at, Outcome.of(answer.message.result))
            execution.votes.setdefault(answer.sender, vote)

    def _on_applied(self, report: Reported[Applied]) -> None:
        node, applied = report.node, report.message
        if node in self._lost_track_of:
            return
        execution, place = self.by_id.get(applied.id), self._counts[node]
        if not (execution or self._has_all_calls):  # It may be an operation from before this load.
            self._balances[node] = applied.result.balance
            return
        if not execution or node in execution.applied_at:
            what = f"{quoted(applied.id)}, which no client had asked for"
            self._blame(report, f"{execution} twice" if execution else what)
            self._lost_track_of.add(node)
            return
        balance = self._balances.get(node, 0)
        if place == len(self.order):
            self.order.append(execution)
            execution.right = apply(execution.call.request, balance)
        if (other := self.order[place]) is not execution:
            first, first_at = next(iter(other.applied_at.items()))
            self.divergence = self.divergence or Finding(
                f"as operation number {place + 1}, node {first} applied {other}, but node {node} "
                f"{execution}",
                (first_at, report.at),
            )
            self._lost_track_of.add(node)
            return
        execution.applied_at[node] = report.at
        self._counts[node] += 1
        self._balances[node] = execution.right.balance if execution.right else 0
        if (reported := Outcome.of(applied.result)) != execution.right:
            what = f"{execution} to a balance of {balance} and reported {reported}"
            self._blame(report, f"{what}, but that gives {execution.right}")

    def _blame(self, report: Reported[Applied], what: str) -> None:
        if not self.misapplied:
            self.misapplied = Finding(f"node {report.node} applied {what}", (report.at,))


operations_of = per_history(Operations)
