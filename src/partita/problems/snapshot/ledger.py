"""The bank's books, kept from a trace: each transfer, each snapshot's cut, and true balances.

A node's own order comes from its reports alone, so it may queue what it receives and what it sends.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

from partita.kit import Finding, History, parse
from partita.kit.trace import Deliver, Inject, Invoke, Report, Return, Send
from partita.v1.snapshot.snapshot_pb2 import (
    GlobalState,
    Money,
    Piece,
    Received,
    Recorded,
    RestoreRequest,
    Sent,
    TransferRequest,
)

Name = tuple[int, int]
"""A snapshot's initiator and number."""


def label(name: Name) -> str:
    return f"snapshot {name[1]} of node {name[0]}"


def holdings(piece: Piece) -> int:
    return piece.balance + sum(money.amount for money in piece.in_flight)


@dataclass(slots=True, eq=False)
class Transfer:
    """From `asked` on, the fields are positions in the trace."""

    id: int
    source: int
    target: int
    amount: int
    asked: int
    sent: int | None = None
    posted: int | None = None
    """Its Money went on the link."""
    delivered: int | None = None
    received: int | None = None

    def __str__(self) -> str:
        return f"transfer {self.id} ({self.amount} from node {self.source} to node {self.target})"


@dataclass(slots=True)
class Snapshot:
    name: Name
    nearby: dict[int, Transfer]
    """By id, those that were under way at any time between its first and last Recorded."""
    cut: dict[int, int] = field(default_factory=dict)
    """Where each node reported Recorded."""
    balances: dict[int, int] = field(default_factory=dict)
    """What each then had, by its reports."""

    def sent_before(self, transfer: Transfer) -> bool:
        return transfer.sent is not None and transfer.sent < self.cut.get(transfer.source, inf)

    def received_before(self, transfer: Transfer) -> bool:
        at = transfer.received
        return at is not None and at < self.cut.get(transfer.target, inf)

    def crossing(self) -> Iterator[Transfer]:
        """In either direction: the money in flight, and any that makes the cut inconsistent."""
        return (t for t in self.nearby.values() if self.sent_before(t) != self.received_before(t))


@dataclass(frozen=True, slots=True)
class Result:
    """What one TakeSnapshot returned."""

    node: int
    asked: int
    returned: int
    pieces: tuple[Piece, ...]

    @property
    def name(self) -> Name:
        return (self.pieces[0].initiator, self.pieces[0].number) if self.pieces else (self.node, 0)


class Ledger:
    """From a boot of the whole cluster until all its nodes are down."""

    def __init__(self, history: History, start: int) -> None:
        self.start, self.end = start, len(history.events)
        self.transfers: dict[int, Transfer] = {}
        self.snapshots: dict[Name, Snapshot] = {}
        self.results: list[Result] = []
        self.restored: dict[int, tuple[int, Piece]] = {}
        """For each node, where Restore was called, and with what."""
        self.mistake: Finding | None = None
        """The first report or Money that does not fit what came before."""
        self.older_money: set[int] = set()
        """The ids of money that came in this load, but may have been sent before it."""
        self._has_all_calls = history.has_all_calls
        self._balances = dict.fromkeys(history.scenario.nodes, history.scenario.params["balance"])
        self._asked: dict[int, int] = {}
        self._by_message: dict[int, Transfer] = {}
        self._under_way: dict[int, Transfer] = {}
        self._spreading: dict[Name, Snapshot] = {}

    def enter(self, at: int, event: object) -> None:
        match event:
            case Invoke(rpc="Transfer"):
                asked = parse(TransferRequest, event.data)
                if {event.node, asked.to} <= self._balances.keys():
                    transfer = Transfer(asked.id, event.node, asked.to, asked.amount, at)
                    self.transfers[asked.id] = transfer
            case Report(type="Sent"):
                self._debit(at, event.node, parse(Sent, event.data).id)
            case Send(type="Money"):
                self._post(at, event, parse(Money, event.data))
            case Deliver() if carried := self._by_message.pop(event.message, None):
                carried.delivered = at
            case Report(type="Received"):
                self._credit(at, event.node, parse(Received, event.data).id)
            case Report(type="Recorded") if event.node in self._balances:
                recorded = parse(Recorded, event.data)
                self._record(at, event.node, (recorded.initiator, recorded.number))
            case Invoke(rpc="TakeSnapshot"):
                self._asked[event.call] = at
            case Return() if event.call in self._asked:
                pieces = tuple(parse(GlobalState, event.data).pieces)
                self.results.append(Result(event.node, self._asked.pop(event.call), at, pieces))
            case Invoke(rpc="Restore") if event.node in self._balances:
                piece = parse(RestoreRequest, event.data).piece
                self.restored[event.node], self._balances[event.node] = (at, piece), holdings(piece)

    def _object(self, message: str, *events: int) -> None:
        self.mistake = self.mistake or Finding(message, events)

    def _debit(self, at: int, node: int, id: int) -> None:
        transfer = self.transfers.get(id)
        if not transfer or transfer.source != node:
            self._object(f"node {node} reported Sent for id {id}, but had no such Transfer", at)
        elif transfer.sent is not None:
            self._object(f"node {node} reported Sent twice for {transfer}", transfer.sent, at)
        else:
            transfer.sent = at
            self._move(node, -transfer.amount, transfer)

    def _post(self, at: int, send: Send, money: Money) -> None:
        transfer, node = self.transfers.get(money.id), send.node
        if not transfer or transfer.source != node:
            self._object(f"node {node} sent Money with id {money.id}, but had no such Transfer", at)
        elif (send.to, money.amount) != (transfer.target, transfer.amount):
            wrong = f"node {node} sent {money.amount} to node {send.to} for {transfer}"
            self._object(wrong, transfer.asked, at)
        elif transfer.posted is not None:
            self._object(f"node {node} sent Money twice for {transfer}", transfer.posted, at)
        else:
            transfer.posted, self._by_message[send.message] = at, transfer

    def _credit(self, at: int, node: int, id: int) -> None:
        transfer = self.transfers.get(id)
        if not (transfer or self._has_all_calls):
            self.older_money.add(id)
        elif not transfer or transfer.target != node or transfer.delivered is None:
            self._object(f"node {node} reported Received for id {id}, but no such Money came", at)
        elif (first := transfer.received) is not None:
            self._object(f"node {node} reported Received twice for {transfer}", first, at)
        else:
            transfer.received = at
            self._move(node, transfer.amount, transfer)

    def _move(self, node: int, amount: int, transfer: Transfer) -> None:
        self._balances[node] += amount
        if not self._under_way.pop(transfer.id, None):
            self._under_way[transfer.id] = transfer
        for snapshot in self._spreading.values():
            snapshot.nearby[transfer.id] = transfer

    def _record(self, at: int, node: int, name: Name) -> None:
        if name not in self.snapshots:
            if len(self.snapshots) >= len(self._asked) + len(self.results):
                if self._has_all_calls:
                    text = f"node {node} recorded for {label(name)}, which no call asked for"
                    self._object(text, at)
                return
            self.snapshots[name] = self._spreading[name] = Snapshot(name, dict(self._under_way))
        snapshot = self.snapshots[name]
        if node in snapshot.cut:
            self._object(f"node {node} recorded twice for {label(name)}", snapshot.cut[node], at)
            return
        snapshot.cut[node], snapshot.balances[node] = at, self._balances[node]
        if len(snapshot.cut) == len(self._balances):
            del self._spreading[name]


@lru_cache(maxsize=1)
def ledgers(history: History) -> list[Ledger]:
    books, down = [Ledger(history, 0)], set()
    for at, event in enumerate(history.events):
        if not isinstance(event, Inject):
            books[-1].enter(at, event)
        elif event.fault.kind == "restart":
            down.discard(event.fault.node)
        elif event.fault.kind == "crash":
            down.add(event.fault.node)
            if down.issuperset(history.scenario.nodes):
                books[-1].end = at
                books.append(Ledger(history, at))
    return books
