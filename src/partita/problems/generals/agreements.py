"""A trace, read as one agreement after another."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Deliver, Drop, Inject, Invoke, Return, Send
from partita.problems.generals.rounds import f_of
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order, Round, Sent

Path = tuple[int, ...]


def word(attack: bool) -> str:
    return "attack" if attack else "retreat"


class Said(NamedTuple):
    attack: bool
    at: int


class Told(NamedTuple):
    """A Relay as its sender's code wrote it."""

    node: int
    to: int
    path: Path
    attack: bool
    at: int
    rounds_over: int


@dataclass
class Agreement:
    commander: int
    order: Said
    told: list[Told] = field(default_factory=list)
    heard: defaultdict[int, dict[Path, Said]] = field(default_factory=lambda: defaultdict(dict))
    announced: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    """By node and round: the count that its call returned, and where."""
    decisions: dict[int, Said] = field(default_factory=dict)
    traitors: set[int] = field(default_factory=set)
    """Those that did forge or withhold a message. One that told the truth counts as loyal."""
    crashed: set[int] = field(default_factory=set)
    rounds_over: int = 0

    def is_loyal(self, node: int) -> bool:
        return node not in self.traitors and node not in self.crashed


class _Reader:
    def __init__(self, history: History) -> None:
        self.agreements: list[Agreement] = []
        self._history, self._f = history, f_of(history.scenario)
        self._begins: dict[int, int] = {}
        """For each call, the round that it begins."""
        self._arriving: dict[int, tuple[Path, bool]] = {}

    def read(self) -> list[Agreement]:
        for at, event in self._history.merged(Invoke, Return, Abort, Send, Deliver, Drop, Inject):
            if isinstance(event, Invoke) and event.rpc == "Command":
                order = Said(parse(Order, event.data).attack, at)
                self.agreements.append(Agreement(self._history.scenario.nodes[0], order))
            if not self.agreements:
                continue
            if isinstance(event, Send | Deliver | Drop):
                self._message(self.agreements[-1], at, event)
            elif isinstance(event, Invoke | Return):
                self._call(self.agreements[-1], at, event)
            elif isinstance(event, Abort):
                self.agreements[-1].crashed.add(event.node)
            elif isinstance(event, Inject) and event.fault.kind in ("crash", "restart"):
                # One that has decided has sent all that it had to.
                node = event.fault.node or 0
                self.agreements[-1].crashed |= {node} - self.agreements[-1].decisions.keys()
        return self.agreements

    def _message(self, now: Agreement, at: int, event: Send | Deliver | Drop) -> None:
        if isinstance(event, Send) and event.node != event.to:
            relay = meant = parse(Relay, event.data)
            self._arriving[event.message] = (path := tuple(relay.path)), relay.attack
            if event.meant is not None:
                meant = parse(Relay, event.meant)
                now.traitors.add(event.node)
            now.told.append(Told(event.node, event.to, path, meant.attack, at, now.rounds_over))
        elif isinstance(event, Deliver) and (arrived := self._arriving.get(event.message)):
            now.heard[event.node].setdefault(arrived[0], Said(arrived[1], at))
        elif isinstance(event, Drop) and event.reason == "withheld":
            send = self._history.send_by_number.get(event.message)
            now.traitors.update([send.node] if send else [])

    def _call(self, now: Agreement, at: int, event: Invoke | Return) -> None:
        if isinstance(event, Invoke):
            over = {"Command": 0, "Decide": self._f + 1}.get(event.rpc)
            now.rounds_over = parse(Round, event.data).number if over is None else over
            self._begins[event.call] = now.rounds_over + 1
        elif event.rpc == "Decide":
            now.decisions.setdefault(event.node, Said(parse(Order, event.data).attack, at))
        elif event.call in self._begins:
            now.announced[event.node, self._begins[event.call]] = parse(Sent, event.data).count, at


@per_history
def agreements_of(history: History) -> list[Agreement]:
    return _Reader(history).read()
