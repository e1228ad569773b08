"""Reads from a trace each transfer, each snapshot's cut, and the true balances.

A node's own order comes from its reports alone, so it may queue what it receives and what it sends.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from partita.kit import (
    Call,
    Delivered,
    Finding,
    History,
    Injected,
    Reported,
    Returned,
    Sent,
    in_order,
    per_history,
)
from partita.v1.snapshot import snapshot_pb2 as pb

_Record = Call[Any, Any] | Returned[Any, Any] | Reported[Any] | Sent[Any] | Delivered[Any]


class SnapshotId(NamedTuple):
    initiator: int
    number: int

    @classmethod
    def of(cls, message: Any) -> "SnapshotId":
        """Returns the snapshot that a Marker, a Piece or a Recorded belongs to."""
        return cls(message.initiator, message.number)

    def __str__(self) -> str:
        return f"snapshot {self.number} of node {self.initiator}"


def money_in(piece: pb.Piece) -> int:
    """Returns a piece's balance plus the money that it lists as in flight."""
    return piece.balance + sum(money.amount for money in piece.in_flight)


@dataclass(slots=True, eq=False)
class Transfer:
    """One call of Transfer, and how far its money got."""

    id: int
    source: int
    target: int
    amount: int
    call: Call[pb.TransferRequest, Any]
    debited_at: int | None = None
    """Where the source reported Sent."""
    money: Sent[pb.Money] | None = None
    arrived_at: int | None = None
    """Where that Money reached the target."""
    credited_at: int | None = None
    """Where the target reported Received."""

    def __str__(self) -> str:
        return f"transfer {self.id} ({self.amount} from node {self.source} to node {self.target})"


@dataclass(slots=True)
class Snapshot:
    """The cut that the nodes' reports make for one snapshot."""

    id: SnapshotId
    concurrent: dict[int, Transfer]
    """By id, the transfers that were under way at any time between its first and last Recorded."""
    cut: dict[int, int] = field(default_factory=dict)
    """Where each node reported Recorded."""
    balances: dict[int, int] = field(default_factory=dict)
    """What each node then had, by its reports."""

    def sent_before(self, transfer: Transfer) -> bool:
        at = transfer.debited_at
        return at is not None and at < self.cut.get(transfer.source, inf)

    def received_before(self, transfer: Transfer) -> bool:
        at = transfer.credited_at
        return at is not None and at < self.cut.get(transfer.target, inf)

    def crossing(self) -> Iterator[Transfer]:
        """Yields the transfers that cross the cut, also backwards if it is inconsistent."""
        transfers = self.concurrent.values()
        return (each for each in transfers if self.sent_before(each) != self.received_before(each))


SnapshotResult = Returned[Any, pb.GlobalState]
"""The return of a call of TakeSnapshot."""


def snapshot_id(result: SnapshotResult) -> SnapshotId:
    """Returns the snapshot that a result claims to be, going by its first piece."""
    pieces = result.response.pieces
    return SnapshotId.of(pieces[0]) if pieces else SnapshotId(result.node, 0)


class BankLog:
    """The transfers and snapshots from a boot of the whole cluster until all its nodes are down."""

    def __init__(self, history: History, start: int) -> None:
        self.start = start
        self.end = len(history.events)
        self.transfers: dict[int, Transfer] = {}
        self.snapshots: dict[SnapshotId, Snapshot] = {}
        self.results: list[SnapshotResult] = []
        self.restores: dict[int, Call[pb.RestoreRequest, Any]] = {}
        """Each node's call of Restore."""
        self.mismatch: Finding | None = None
        """The first report or Money that does not fit what came before."""
        self.older_money: set[int] = set()
        """The ids of money that came in this load, but may have been sent before it."""
        self._has_all_calls = history.has_all_calls
        self._balances = dict.fromkeys(history.nodes, history.params["balance"])
        self._snapshot_calls = 0
        self._by_money: dict[Sent[pb.Money], Transfer] = {}
        self._under_way: dict[int, Transfer] = {}
        self._unfinished_cuts: dict[SnapshotId, Snapshot] = {}

    def add(self, record: _Record) -> None:
        match record:
            case Reported(message=pb.Sent()):
                self._debit(record.at, record.node, record.message.id)
            case Reported(message=pb.Received()):
                self._credit(record.at, record.node, record.message.id)
            case Reported(message=pb.Recorded()) if record.node in self._balances:
                self._record(record.at, record.node, SnapshotId.of(record.message))
            case Sent():
                self._send_money(record)
            case Delivered() if transfer := self._by_money.pop(record.sent, None):
                transfer.arrived_at = record.at
            case Call(rpc="Transfer", request=request):
                if {record.node, request.to} <= self._balances.keys():
                    self.transfers[request.id] = Transfer(
                        request.id, record.node, request.to, request.amount, record
                    )
            case Call(rpc="TakeSnapshot"):
                self._snapshot_calls += 1
            case Returned() if record.call.at >= self.start:
                self.results.append(record)
            case Call(rpc="Restore") if record.node in self._balances:
                self.restores[record.node] = record
                self._balances[record.node] = money_in(record.request.piece)

    def _reject(self, reason: str, *positions: int) -> None:
        self.mismatch = self.mismatch or Finding(reason, positions)

    def _debit(self, at: int, node: int, id: int) -> None:
        transfer = self.transfers.get(id)
        if not transfer or transfer.source != node:
            self._reject(f"node {node} reported Sent for id {id}, but had no such Transfer", at)
        elif transfer.debited_at is not None:
            self._reject(f"node {node} reported Sent twice for {transfer}", transfer.debited_at, at)
        else:
            transfer.debited_at = at
            self._change_balance(node, -transfer.amount, transfer)

    def _send_money(self, sent: Sent[pb.Money]) -> None:
        at, node, money = sent.at, sent.node, sent.message
        transfer = self.transfers.get(money.id)
        if not transfer or transfer.source != node:
            self._reject(f"node {node} sent Money with id {money.id}, but had no such Transfer", at)
        elif (sent.to, money.amount) != (transfer.target, transfer.amount):
            reason = f"node {node} sent {money.amount} to node {sent.to} for {transfer}"
            self._reject(reason, transfer.call.at, at)
        elif transfer.money:
            self._reject(f"node {node} sent Money twice for {transfer}", transfer.money.at, at)
        else:
            transfer.money = sent
            self._by_money[sent] = transfer

    def _credit(self, at: int, node: int, id: int) -> None:
        transfer = self.transfers.get(id)
        if not (transfer or self._has_all_calls):
            self.older_money.add(id)
        elif not transfer or transfer.target != node or transfer.arrived_at is None:
            self._reject(f"node {node} reported Received for id {id}, but no such Money came", at)
        elif (first_at := transfer.credited_at) is not None:
            self._reject(f"node {node} reported Received twice for {transfer}", first_at, at)
        else:
            transfer.credited_at = at
            self._change_balance(node, transfer.amount, transfer)

    def _change_balance(self, node: int, amount: int, transfer: Transfer) -> None:
        self._balances[node] += amount
        # Either of its two reports may come first, and the other ends the transfer.
        if not self._under_way.pop(transfer.id, None):
            self._under_way[transfer.id] = transfer
        for snapshot in self._unfinished_cuts.values():
            snapshot.concurrent[transfer.id] = transfer

    def _record(self, at: int, node: int, id: SnapshotId) -> None:
        if id not in self.snapshots:
            if len(self.snapshots) >= self._snapshot_calls:
                if self._has_all_calls:
                    self._reject(f"node {node} recorded for {id}, which no call asked for", at)
                return
            self.snapshots[id] = self._unfinished_cuts[id] = Snapshot(id, dict(self._under_way))
        snapshot = self.snapshots[id]
        if node in snapshot.cut:
            self._reject(f"node {node} recorded twice for {id}", snapshot.cut[node], at)
            return
        snapshot.cut[node] = at
        snapshot.balances[node] = self._balances[node]
        if len(snapshot.cut) == len(self._balances):
            del self._unfinished_cuts[id]


@per_history
def bank_logs(history: History) -> list[BankLog]:
    """Returns a log for the run's start, and another for each time that all nodes were down."""
    records: list[_Record | Injected] = in_order(
        history.calls(),
        history.returns("TakeSnapshot"),
        history.reports(pb.Sent),
        history.reports(pb.Received),
        history.reports(pb.Recorded),
        history.sends(pb.Money),
        history.deliveries(pb.Money),
        history.faults("crash", "restart"),
    )
    logs, down = [BankLog(history, 0)], set[int]()
    for record in records:
        if not isinstance(record, Injected):
            logs[-1].add(record)
        elif record.kind == "restart":
            down.discard(record.node)
        else:
            down.add(record.node)
            if down.issuperset(history.nodes):
                logs[-1].end = record.at
                logs.append(BankLog(history, record.at))
    return logs
