"""A trace, read as the bank's calls, the replicas' order of them, and their answers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Deliver, Invoke, Report, Return, Send
from partita.v1.bank.active_replication_pb2 import Answer
from partita.v1.bank.bank_pb2 import Applied, Operation, Result


class Outcome(NamedTuple):
    balance: int
    refused: bool = False

    def __str__(self) -> str:
        return f"{self.balance}{' (refused)' if self.refused else ''}"


def outcome_of(result: Result) -> Outcome:
    return Outcome(result.balance, result.refused)


def after(balance: int, operation: Operation) -> Outcome:
    if operation.kind == Operation.WITHDRAW and operation.amount > balance:
        return Outcome(balance, refused=True)
    changes = {
        Operation.OPEN: operation.amount - balance,
        Operation.DEPOSIT: operation.amount,
        Operation.WITHDRAW: -operation.amount,
        Operation.INTEREST: balance * operation.amount // 100,
    }
    return Outcome(balance + changes.get(operation.kind, 0))


@dataclass(eq=False)
class Call:
    node: int
    operation: Operation
    at: int
    returned: tuple[Outcome, int] | None = None
    right: Outcome | None = None
    """By its place in the replicas' order, once it has one."""
    applied: dict[int, int] = field(default_factory=dict)
    """Where each replica reported it."""
    answers: dict[int, tuple[Outcome, int]] = field(default_factory=dict)
    """From other nodes, as they reached its front end while it was open, and where."""

    @property
    def deed(self) -> str:
        kind, amount = self.operation.kind, self.operation.amount
        name = Operation.Kind.Name(kind).lower() if kind in Operation.Kind.values() else "balance"
        return name if name == "balance" else f"{name} {amount}{'%' * (name == 'interest')}"

    def __str__(self) -> str:
        return f"{self.deed} (operation {self.operation.id[:40]})"


class Ledger:
    """The first replica to get to a place in the order says which operation has that place."""

    def __init__(self, history: History) -> None:
        self.calls: dict[str, Call] = {}
        self.order: list[Call] = []
        self.written: list[tuple[int, int, str, Outcome]] = []
        """Each Answer as its replica's code wrote it: where, by whom, for what, and the result."""
        self.miscounts: list[Finding] = []
        self.disorders: list[Finding] = []
        self._counts: Counter[int] = Counter()
        self._strayed: set[int] = set()
        self._has_all_calls = history.has_all_calls
        self._balances: dict[int, int] = {}
        """By replica, its balance after the last operation that it applied."""
        by_number: dict[int, Call] = {}
        for at, event in history.merged(Invoke, Return, Report, Send, Deliver):
            if isinstance(event, Invoke):
                call = by_number[event.call] = Call(event.node, parse(Operation, event.data), at)
                self.calls[call.operation.id] = call
            elif isinstance(event, Return) and event.call in by_number:
                by_number[event.call].returned = outcome_of(parse(Result, event.data)), at
            elif isinstance(event, Report) and event.node not in self._strayed:
                self._apply(event.node, parse(Applied, event.data), at)
            elif isinstance(event, Send) and event.type == "Answer":
                answer = parse(Answer, event.data if event.meant is None else event.meant)
                self.written.append((at, event.node, answer.id, outcome_of(answer.result)))
            elif isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
                self._hear(send, at)

    @property
    def diverged(self) -> bool:
        """Replicas differ in their order, so no result is the right one."""
        return bool(self.disorders)

    def _hear(self, send: Send, at: int) -> None:
        if send.type == "Answer" and send.node != send.to:
            answer = parse(Answer, send.data)
            if (call := self.calls.get(answer.id)) and call.node == send.to and not call.returned:
                call.answers.setdefault(send.node, (outcome_of(answer.result), at))

    def _apply(self, node: int, applied: Applied, at: int) -> None:
        call, place = self.calls.get(applied.id), self._counts[node]
        if not (call or self._has_all_calls):  # It may be an operation from before this load.
            self._balances[node] = applied.result.balance
            return
        if not call or node in call.applied:
            what = (
                f"{call} twice" if call else f"{applied.id[:40]!r}, which no client had asked for"
            )
            self.miscounts.append(Finding(f"node {node} applied {what}", (at,)))
            self._strayed.add(node)
            return
        balance = self._balances.get(node, 0)
        if place == len(self.order):
            self.order.append(call)
            call.right = after(balance, call.operation)
        if (other := self.order[place]) is not call:
            first, first_at = next(iter(other.applied.items()))
            text = f"as operation number {place + 1}, node {first} applied {other}"
            self.disorders.append(Finding(f"{text}, but node {node} {call}", (first_at, at)))
            self._strayed.add(node)
            return
        call.applied[node] = at
        self._counts[node] += 1
        self._balances[node] = call.right.balance if call.right else 0
        if (got := outcome_of(applied.result)) != call.right:
            text = f"node {node} applied {call} to a balance of {balance} and reported {got}"
            self.miscounts.append(Finding(f"{text}, but that gives {call.right}", (at,)))


ledger_of = per_history(Ledger)
