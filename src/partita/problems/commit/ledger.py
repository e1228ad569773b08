"""Each transaction of a run, with its work, votes and decisions."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Inject, Invoke, Report, Return, Send, Serve
from partita.v1.commit import commit_pb2 as messages


class Ruling(NamedTuple):
    """A node's Decided report, or the return of the coordinator's Commit."""

    at: int
    node: int
    commit: bool
    change: str = ""

    @property
    def verb(self) -> str:
        return "committed" if self.commit else "aborted"


@dataclass(slots=True, eq=False)
class Transaction:
    number: int
    began_at: int
    work: dict[int, tuple[int, messages.Work]] = field(default_factory=dict)
    """By participant, with the position of its Execute."""
    called_at: int | None = None
    returned_at: int | None = None
    """These two are of its Commit."""
    promised: dict[int, int] = field(default_factory=dict)
    """By participant, the position of its first Vote for yes."""
    sends: list[tuple[int, Send]] = field(default_factory=list)
    received: dict[tuple[int, str], int] = field(default_factory=dict)
    """By node and type, the position at which such a message first came."""
    rulings: list[Ruling] = field(default_factory=list)
    decided: dict[int, Ruling] = field(default_factory=dict)
    """Each node's first."""

    @property
    def first_commit(self) -> Ruling | None:
        return next((ruling for ruling in self.rulings if ruling.commit), None)

    def __str__(self) -> str:
        return f"transaction {self.number}"


class Ledger:
    """What names no transaction of this run is left out: on a standing cluster, it is older."""

    def __init__(self, history: History) -> None:
        self.coordinator, *self.participants = history.scenario.nodes
        self.crashes: defaultdict[int, list[int]] = defaultdict(list)
        """By node, their positions."""
        served = {serve.call for _, serve in history.all(Serve)}
        self.served = {at for at, invoke in history.all(Invoke) if invoke.call in served}
        """The positions of the calls that reached their nodes."""
        self._by_number: dict[int, Transaction] = {}
        self._by_call: dict[int, Transaction] = {}
        by_message: dict[int, tuple[Transaction, str]] = {}
        for at, event in history.merged(Invoke, Return, Send, Deliver, Report, Inject):
            if isinstance(event, Send):
                # Every peer message has the transaction as its first field.
                vote = parse(messages.Vote, event.data)
                if transaction := self._by_number.get(vote.transaction):
                    by_message[event.message] = transaction, event.type
                    transaction.sends.append((at, event))
                    if event.type == "Vote" and vote.yes and event.node != self.coordinator:
                        transaction.promised.setdefault(event.node, at)
            elif isinstance(event, Deliver) and event.message in by_message:
                transaction, type = by_message[event.message]
                transaction.received.setdefault((event.node, type), at)
            elif isinstance(event, Invoke):
                self._invoke(at, event)
            elif isinstance(event, Return) and (transaction := self._by_call.get(event.call)):
                transaction.returned_at = at
                committed = parse(messages.Outcome, event.data).committed
                self._rule(transaction, Ruling(at, event.node, committed))
            elif isinstance(event, Report) and event.type == "Decided":
                report = parse(messages.Decided, event.data)
                if transaction := self._by_number.get(report.transaction):
                    self._rule(transaction, Ruling(at, event.node, report.commit, report.change))
            elif isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
                self.crashes[event.fault.node].append(at)
        self.transactions = list(self._by_number.values())

    def _invoke(self, at: int, invoke: Invoke) -> None:
        work = parse(messages.Work, invoke.data)
        number = work.transaction
        transaction = self._by_number.setdefault(number, Transaction(number, at))
        if invoke.rpc == "Execute":
            transaction.work[invoke.node] = at, work
        else:
            transaction.called_at = at
            self._by_call[invoke.call] = transaction

    def _rule(self, transaction: Transaction, ruling: Ruling) -> None:
        transaction.rulings.append(ruling)
        transaction.decided.setdefault(ruling.node, ruling)

    def crash_between(self, node: int, since: int, until: int) -> tuple[int, ...]:
        """The position of the node's last crash between those two, if it had one."""
        crashes = self.crashes[node]
        index = bisect_left(crashes, until)
        return (crashes[index - 1],) if index and crashes[index - 1] > since else ()


ledger_of = per_history(Ledger)
