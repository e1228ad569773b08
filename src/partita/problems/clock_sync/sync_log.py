"""Reads a run's calls of Read and Sync, and the Polls and Answers within each Sync.

Nobody sees the moment at which a node reads its clock. It lies between the call and its return,
however busy the machine is, so every bound starts from those two times.
"""

from dataclasses import dataclass, field
from typing import Any

from partita.kit import Call, History, per_history
from partita.kit.real_time import in_real_time
from partita.kit.trace import Deliver, Invoke, Send
from partita.problems.clock_sync.machine_clocks import MachineClocks
from partita.v1.clock_sync.clock_sync_pb2 import SyncResult

ROUNDING_S = 0.001
"""What every bound allows on top."""
FLOAT_S = 2e-6
"""Two times that differ by less than this may be the same but for rounding."""


@dataclass(slots=True)
class ClockRead:
    """A call of Read that returned."""

    node: int
    began_at: int
    at: int
    """The position of its return."""
    began_s: float
    ended_s: float
    value_s: float

    @property
    def error_s(self) -> float:
        """How far the node was ahead of true time, give or take `uncertainty_s`."""
        return self.value_s - (self.began_s + self.ended_s) / 2

    @property
    def uncertainty_s(self) -> float:
        return (self.ended_s - self.began_s) / 2


@dataclass(slots=True)
class Exchange:
    """A Poll and, once the peer has sent it, its Answer."""

    sync: "Sync"
    poll_at: int
    poll: Send
    poll_arrived_s: float = 0.0
    answer_at: int = 0
    answer: Send | None = None
    answer_arrived_s: float = 0.0
    """It stays 0 if the Answer never arrived."""

    @property
    def peer(self) -> int:
        return self.poll.to


@dataclass(slots=True)
class Sync:
    """A call of Sync. One that is still open ends at the last position, and takes no time."""

    node: int
    began_at: int
    began_s: float
    ended_at: int
    ended_s: float
    result: SyncResult | None
    """None unless it returned."""
    round_trips: dict[int, float]
    """By peer, the round trips that the node gave, in the run's seconds."""
    polled: set[int] = field(default_factory=set)
    answered: dict[int, Exchange] = field(default_factory=dict)
    """By peer, the exchanges whose Answer arrived before the end."""
    excused: set[int] = field(default_factory=set)
    """Peers left out in real time, though the network was quick. The machine may be to blame."""


class SyncLog:
    """The readings, Syncs and exchanges of one run."""

    def __init__(self, history: History) -> None:
        self.clocks = MachineClocks(history)
        self.real_time = in_real_time(history)
        nodes = set(history.nodes)
        self.reads = [
            ClockRead(
                read.node,
                read.call.at,
                read.at,
                read.call.time,
                read.time,
                self.clocks.run_time(read.response.seconds),
            )
            for read in history.returns("Read")
            if read.node in nodes
        ]
        self.syncs = [self._sync(history, c) for c in history.calls("Sync") if c.node in nodes]
        self.exchanges: list[Exchange] = []
        """Those whose Poll was answered, in the order in which the Answers left."""
        self._read_exchanges(history)
        if self.real_time:
            for exchange in self.exchanges:
                if _lost_to_busy_machine(exchange, history.params["timeout"]):
                    exchange.sync.excused.add(exchange.peer)

    def _sync(self, history: History, call: Call[Any, SyncResult]) -> Sync:
        ended_at = call.returned_at or call.aborted_at
        ended_s = history.events[ended_at].time if ended_at else call.time
        given = sorted(call.response.round_trips.items()) if call.response else []
        round_trips = {peer: self.clocks.run_duration(seconds) for peer, seconds in given}
        ended_at = ended_at or len(history.events)
        return Sync(call.node, call.at, call.time, ended_at, ended_s, call.response, round_trips)

    def _read_exchanges(self, history: History) -> None:
        """Pairs each request with its reply, and both with their node's latest Sync."""
        sync_at = {sync.began_at: sync for sync in self.syncs}
        latest: dict[int, Sync] = {}
        unanswered: dict[tuple[int, int], Exchange] = {}
        in_flight: dict[int, Exchange] = {}
        for at, event in history.merged(Invoke, Send, Deliver):
            match event:
                case Invoke() if at in sync_at:
                    latest[event.node] = sync_at[at]
                case Send() if event.call > 0 and event.node in latest and event.to != event.node:
                    latest[event.node].polled.add(event.to)
                    exchange = Exchange(latest[event.node], at, event)
                    unanswered[event.node, event.call] = in_flight[event.message] = exchange
                case Send() if (event.to, -event.call) in unanswered:
                    exchange = in_flight[event.message] = unanswered.pop((event.to, -event.call))
                    exchange.answer_at, exchange.answer = at, event
                    self.exchanges.append(exchange)
                case Deliver() if event.message in in_flight:
                    exchange = in_flight.pop(event.message)
                    if event.message == exchange.poll.message:
                        exchange.poll_arrived_s = event.time
                        continue
                    exchange.answer_arrived_s = event.time
                    if at < exchange.sync.ended_at:
                        exchange.sync.answered[exchange.peer] = exchange


sync_log = per_history(SyncLog)


def _lost_to_busy_machine(exchange: Exchange, timeout_s: float) -> bool:
    """Returns True if a Sync gave up on a peer although the two messages were quick enough."""
    sync, poll, answer = exchange.sync, exchange.poll, exchange.answer
    if sync.result is not None and sync.ended_s - sync.began_s < timeout_s / 2:
        return False  # It returned too soon to have given up on a late Answer.
    if not (answer and exchange.answer_arrived_s) or exchange.peer in sync.round_trips:
        return False
    return exchange.poll_arrived_s - poll.time + exchange.answer_arrived_s - answer.time < timeout_s
