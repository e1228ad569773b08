"""A run's Read and Sync calls.

Nobody sees the moment at which a node reads its clock. It lies between the call and its return,
however busy the machine is, so every bound starts from those two times.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

from partita.kit import History, parse
from partita.kit.real_time import in_real_time
from partita.kit.trace import Abort, Deliver, Invoke, Return, Send
from partita.problems.clock_sync.machines import Machines
from partita.v1.clock_sync.clock_sync_pb2 import ReadResult, SyncResult

ROUNDING_S = 0.001
"""What every bound allows on top."""


@dataclass(slots=True)
class Look:
    """A Read that returned."""

    node: int
    began_at: int
    at: int
    began_s: float
    ended_s: float
    value_s: float

    @property
    def error_s(self) -> float:
        """How far the node was ahead of true time, give or take `blur_s`."""
        return self.value_s - (self.began_s + self.ended_s) / 2

    @property
    def blur_s(self) -> float:
        return (self.ended_s - self.began_s) / 2


@dataclass(slots=True)
class Exchange:
    """A Poll, and what came of it."""

    round: "Round"
    poll_at: int
    poll: Send
    reached_s: float = 0.0
    answer_at: int = 0
    answer: Send | None = None
    back_s: float = 0.0


@dataclass(slots=True)
class Round:
    """A Sync. It has a `result` if it returned."""

    node: int
    began_at: int
    began_s: float
    at: int
    ended_s: float
    result: SyncResult | None = None
    round_trips: dict[int, float] = field(default_factory=dict)
    """As the node gave them."""
    polled: set[int] = field(default_factory=set)
    heard: dict[int, Exchange] = field(default_factory=dict)
    """By peer, those whose Answer arrived before the end."""
    excused: set[int] = field(default_factory=set)
    """Peers left out in real time, though the network was quick. The machine may be to blame."""


class Calls:
    def __init__(self, history: History) -> None:
        self.machines = Machines(history)
        self.looks: list[Look] = []
        self.rounds: list[Round] = []
        self.exchanges: list[Exchange] = []
        self.real_time = in_real_time(history)
        self._timeout_s = history.scenario.params["timeout"]
        self._nodes, self._length = set(history.scenario.nodes), len(history.events)
        self._invoked: dict[int, tuple[int, Invoke, Round | None]] = {}
        self._latest: dict[int, Round] = {}
        self._asked: dict[tuple[int, int], Exchange] = {}
        self._carried: dict[int, Exchange] = {}
        for at, event in history.merged(Invoke, Return, Abort, Send, Deliver):
            match event:
                case Invoke():
                    self._begin(at, event)
                case Return() | Abort() if event.call in self._invoked:
                    self._end(at, event)
                case Send():
                    self._send(at, event)
                case Deliver() if event.message in self._carried:
                    self._deliver(at, event)
        for exchange in self.exchanges if self.real_time else ():
            self._excuse(exchange)

    def _begin(self, at: int, invoke: Invoke) -> None:
        if invoke.node in self._nodes:
            sync = None
            if invoke.rpc == "Sync":
                sync = Round(invoke.node, at, invoke.time, self._length, invoke.time)
                self.rounds.append(sync)
                self._latest[invoke.node] = sync
            self._invoked[invoke.call] = at, invoke, sync

    def _end(self, at: int, end: Return | Abort) -> None:
        began_at, invoke, sync = self._invoked.pop(end.call)
        if sync:
            sync.at, sync.ended_s = at, end.time
        if isinstance(end, Abort):
            return
        if sync:
            sync.result = parse(SyncResult, end.data)
            given = sorted(sync.result.round_trips.items())
            sync.round_trips = {peer: self.machines.duration(seconds) for peer, seconds in given}
        elif invoke.rpc == "Read":
            value_s = self.machines.time(parse(ReadResult, end.data).seconds)
            self.looks.append(Look(invoke.node, began_at, at, invoke.time, end.time, value_s))

    def _send(self, at: int, send: Send) -> None:
        if send.call > 0 and send.node in self._latest and send.to != send.node:
            exchange = Exchange(self._latest[send.node], at, send)
            exchange.round.polled.add(send.to)
            self._asked[send.node, send.call] = self._carried[send.message] = exchange
        elif asked := self._asked.pop((send.to, -send.call), None):
            asked.answer_at, asked.answer = at, send
            self._carried[send.message] = asked
            self.exchanges.append(asked)

    def _deliver(self, at: int, deliver: Deliver) -> None:
        exchange = self._carried.pop(deliver.message)
        if deliver.message == exchange.poll.message:
            exchange.reached_s = deliver.time
            return
        exchange.back_s = deliver.time
        if at < exchange.round.at:
            exchange.round.heard[exchange.poll.to] = exchange

    def _excuse(self, exchange: Exchange) -> None:
        sync, poll, answer = exchange.round, exchange.poll, exchange.answer
        if sync.result is not None and sync.ended_s - sync.began_s < self._timeout_s / 2:
            return  # It returned too soon to have given up on a late Answer.
        if answer and exchange.back_s and poll.to not in sync.round_trips:
            under_way_s = exchange.reached_s - poll.time + exchange.back_s - answer.time
            if under_way_s < self._timeout_s:
                sync.excused.add(poll.to)


@lru_cache(maxsize=1)
def calls_of(history: History) -> Calls:
    return Calls(history)


def amount(seconds: float, *, beside: float = inf) -> str:
    """With digits enough to tell it from a figure that stands `beside` it."""

    def spelt(value: float, more: int) -> str:
        return f"{value * 1000:.{1 + more}f} ms" if abs(value) < 1 else f"{value:,.{4 + more}f} s"

    telling = (more for more in range(6) if spelt(abs(seconds), more) != spelt(abs(beside), more))
    return spelt(seconds, next(telling, 0))


def against(error_s: float, other: str = "true time", *, beside: float = inf) -> str:
    side = "behind" if error_s < 0 else "ahead of"
    return f"{amount(abs(error_s), beside=beside)} {side} {other}"
