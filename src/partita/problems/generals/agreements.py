"""Reads a trace as one agreement after another."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Deliver, Drop, Event, Inject, Invoke, Return, Send
from partita.problems.generals.rounds import f_of
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order, Round, Sent

Path = tuple[int, ...]
"""The generals through which a value has passed, from the commander on."""


def order_name(attack: bool) -> str:
    return "attack" if attack else "retreat"


class Value(NamedTuple):
    """Attack or retreat, with the position at which it was ordered, heard or decided."""

    attack: bool
    at: int


class SentRelay(NamedTuple):
    """A Relay as its sender's code wrote it, before any forgery."""

    node: int
    to: int
    path: Path
    attack: bool
    at: int
    rounds_over: int


class Announcement(NamedTuple):
    """How many messages a node's call said that it would send in a round."""

    messages: int
    at: int


@dataclass
class Agreement:
    """All that happened from one call of Command to the next."""

    commander: int
    order: Value
    relays: list[SentRelay] = field(default_factory=list)
    heard: defaultdict[int, dict[Path, Value]] = field(default_factory=lambda: defaultdict(dict))
    """For each node, the first value that reached it on each path."""
    announced: dict[tuple[int, int], Announcement] = field(default_factory=dict)
    """The announcements, by node and round."""
    decisions: dict[int, Value] = field(default_factory=dict)
    traitors: set[int] = field(default_factory=set)
    """The nodes that did forge or withhold a message. One that told the truth counts as loyal."""
    crashed: set[int] = field(default_factory=set)
    rounds_over: int = 0

    def is_loyal(self, node: int) -> bool:
        return node not in self.traitors and node not in self.crashed

    @property
    def loyal_decisions(self) -> dict[int, Value]:
        return {node: value for node, value in self.decisions.items() if self.is_loyal(node)}


@per_history
def agreements_of(history: History) -> list[Agreement]:
    reader = _AgreementReader(history)
    for at, event in history.merged(Invoke, Return, Abort, Send, Deliver, Drop, Inject):
        reader.add(at, event)
    return reader.agreements


class _AgreementReader:
    """Reads raw events, since every peer message counts as a Relay and forgeries must show."""

    def __init__(self, history: History) -> None:
        self.agreements: list[Agreement] = []
        self._history = history
        self._last_round = f_of(history.scenario) + 1
        self._round_begun_by: dict[int, int] = {}
        """For each call, the round that it begins."""
        self._in_flight: dict[int, tuple[Path, bool]] = {}

    def add(self, at: int, event: Event) -> None:
        if isinstance(event, Invoke) and event.rpc == "Command":
            order = Value(parse(Order, event.data).attack, at)
            self.agreements.append(Agreement(self._history.nodes[0], order))
        if not self.agreements:
            return
        current = self.agreements[-1]
        match event:
            case Send() if event.node != event.to:
                self._add_relay(current, at, event)
            case Deliver() if event.message in self._in_flight:
                path, attack = self._in_flight[event.message]
                current.heard[event.node].setdefault(path, Value(attack, at))
            case Drop(reason="withheld") if send := self._history.send_by_number.get(event.message):
                current.traitors.add(send.node)
            case Invoke():
                current.rounds_over = self._rounds_over_by(event)
                self._round_begun_by[event.call] = current.rounds_over + 1
            case Return(rpc="Decide"):
                current.decisions.setdefault(event.node, Value(parse(Order, event.data).attack, at))
            case Return() if event.call in self._round_begun_by:
                announcement = Announcement(parse(Sent, event.data).count, at)
                current.announced[event.node, self._round_begun_by[event.call]] = announcement
            case Abort():
                current.crashed.add(event.node)
            case Inject(fault=fault) if fault.kind in ("crash", "restart"):
                # One that has decided has sent all that it had to.
                if fault.node and fault.node not in current.decisions:
                    current.crashed.add(fault.node)

    def _add_relay(self, current: Agreement, at: int, send: Send) -> None:
        relay = meant = parse(Relay, send.data)
        path = tuple(relay.path)
        self._in_flight[send.message] = path, relay.attack
        if send.meant is not None:
            meant = parse(Relay, send.meant)
            current.traitors.add(send.node)
        current.relays.append(
            SentRelay(send.node, send.to, path, meant.attack, at, current.rounds_over)
        )

    def _rounds_over_by(self, invoke: Invoke) -> int:
        if invoke.rpc == "Command":
            return 0
        return self._last_round if invoke.rpc == "Decide" else parse(Round, invoke.data).number
