"""A trace, with the indexes that checkers keep asking for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from google.protobuf.message import DecodeError, Message

from partita.model.faults import NODE_MOVES
from partita.model.scenario import Scenario
from partita.model.trace import (
    Abort,
    Deliver,
    Drop,
    End,
    Event,
    Inject,
    Invoke,
    Log,
    Preempted,
    Protos,
    Report,
    Return,
    Send,
    Serve,
    Stall,
)

E = TypeVar("E", bound=Event)
M = TypeVar("M", bound=Message)
T = TypeVar("T")
_LONG_WAIT_S = 1.0


class History:
    def __init__(
        self,
        scenario: Scenario,
        events: Sequence[Event],
        *,
        from_boot: bool = True,
        reports_before: Sequence[Report] = (),
    ) -> None:
        self.scenario, self.events = scenario, events
        self.from_boot = from_boot
        """False for a load, which joins a cluster that is already up."""
        self.reports_before = reports_before
        """In a load: each node's latest report of each type since it booted, as the load began."""
        self._by_kind: defaultdict[type, list[Any]] = defaultdict(list)
        by_kind = self._by_kind
        for pair in enumerate(events):
            by_kind[pair[1].__class__].append(pair)
        self.end = next((end for _, end in self.all(End)), None)
        self.settled = bool(self.end and self.end.settled)

    def all(self, kind: type[E]) -> list[tuple[int, E]]:
        """The events of one kind, each with its position."""
        return self._by_kind[kind]

    def merged(self, *kinds: type[Event]) -> list[tuple[int, Event]]:
        return sorted(chain.from_iterable(map(self.all, kinds)), key=itemgetter(0))

    @property
    def of_program(self) -> bool:
        """The nodes are an ordinary gRPC program."""
        return bool(self.all(Protos))

    @property
    def for_checkers(self) -> "History":
        """The same run, with every message that is not the lab's own made unreadable.

        A program's own rpc may have the name of one of the lab's messages, and other fields. Here
        its type begins with a slash and it has no data, so no checker can take it for the lab's.
        Beside the lab's own messages, health checks and error statuses are left out altogether.
        """
        return self._masked or self

    @cached_property
    def _masked(self) -> "History | None":
        if not (self.of_program or self.scenario.own_protocol):
            return None
        events = list(self.events)
        own_protocol, left_out = self.scenario.own_protocol, set[int]()
        for position, send in self.all(Send):
            if not own_protocol and (send.status or send.rpc.startswith("/grpc.")):
                left_out.add(send.message)
            elif own_protocol or send.rpc:
                events[position] = replace(send, type=f"/{send.type}", data=b"")
        for position, event in self.merged(Send, Deliver, Drop) if left_out else ():
            if isinstance(event, Send | Deliver | Drop) and event.message in left_out:
                events[position] = Log(event.time, event.node, "")  # The others keep their places.
        if not (own_protocol or left_out or any(send.rpc for _, send in self.all(Send))):
            return None
        masked = History(
            self.scenario, events, from_boot=self.from_boot, reports_before=self.reports_before
        )
        masked._masked = None
        return masked

    @cached_property
    def peer_sends(self) -> list[tuple[int, Send]]:
        """Only messages between two different nodes count, and one send on a LAN counts once."""
        firsts: dict[tuple[int, str], int] = {}
        return [
            pair
            for pair in self.all(Send)
            if (send := pair[1]).node != send.to
            and (not send.lan or firsts.setdefault((send.node, send.lan), send.to) == send.to)
        ]

    @cached_property
    def sends(self) -> dict[int, Send]:
        """By message number."""
        return {send.message: send for _, send in self.all(Send)}

    @cached_property
    def stalls(self) -> list[Stall]:
        """Each wait for a processor: on a busy machine, or of a thread that the search held up."""
        held = (each for _, each in self.all(Preempted) if each.seconds)
        simulated = [Stall(each.time + each.seconds, each.seconds) for each in held]
        return [stall for _, stall in self.all(Stall)] + simulated

    @cached_property
    def running(self) -> list[int]:
        """The nodes that are neither crashed nor paused at the end."""
        last = {
            e.fault.node: e.fault.kind for _, e in self.all(Inject) if e.fault.kind in NODE_MOVES
        }
        return sorted(n for n in self.scenario.nodes if last.get(n) not in ("crash", "pause"))

    @cached_property
    def has_all_calls(self) -> bool:
        """False for a load on a cluster that has served calls before, which its nodes remember."""
        return all(invoke.call == 1 for _, invoke in self.all(Invoke)[:1])

    @cached_property
    def open_calls(self) -> list[tuple[int, Invoke]]:
        closed = {e.call for _, e in self.all(Return)} | {e.call for _, e in self.all(Abort)}
        return [pair for pair in self.all(Invoke) if pair[1].call not in closed]

    @cached_property
    def unanswered_requests(self) -> list[Send]:
        """A program's calls between running nodes that arrived long ago, and have had no reply."""
        if not self.of_program:
            return []
        requests: dict[int, Send] = {}
        answered = {-send.call for _, send in self.all(Send) if send.call < 0}
        latest_s = self.events[-1].time - _LONG_WAIT_S
        for _, event in self.merged(Deliver, Inject):
            if isinstance(event, Deliver) and (send := self.sends.get(event.message)):
                if send.call > 0 and send.call not in answered and event.time < latest_s:
                    requests.setdefault(send.call, send)
            elif isinstance(event, Inject) and event.fault.kind == "crash":
                dead = event.fault.node
                requests = {call: s for call, s in requests.items() if dead not in (s.node, s.to)}
        parts = Counter((send.type, send.call) for _, send in self.all(Send) if send.call > 0)
        streams = {rpc for (rpc, _), count in parts.items() if count > 1}  # They need never end.
        left = [
            send
            for send in requests.values()
            if {send.node, send.to} <= {*self.running} and send.type not in streams
        ]
        if not (self.end and self.end.abandoned):
            return left
        # A trace lacks the replies that came after a deadline, so only a silent node's calls count.
        replied_s = {send.node: send.time for _, send in self.all(Send) if send.call < 0}
        return [send for send in left if replied_s.get(send.to, 0) < send.time]

    @cached_property
    def latencies(self) -> list[tuple[Return, float]]:
        """Each call that returned, with its seconds. A live trace may lack a call's start."""
        began_s = {invoke.call: invoke.time for _, invoke in self.all(Invoke)}
        return [(e, e.time - began_s[e.call]) for _, e in self.all(Return) if e.call in began_s]

    @cached_property
    def faultless(self) -> bool:
        """Nothing crashed, and no message could be lost or repeated: a cost formula applies."""
        network = self.scenario.network
        kinds = ("crash",) if network.direct else ("crash", "loss", "duplicate")
        harsh = any(event.fault.kind in kinds for _, event in self.all(Inject))
        return not (
            harsh or self.all(Drop) or (network.loss and not network.direct) or network.duplicate
        )

    @cached_property
    def certain(self) -> bool:
        """Each node's events are in its own order. See `Serve.certain` for what else holds."""
        return not self.of_program and all(serve.certain for _, serve in self.all(Serve))

    def is_late(self, event: Event, window_s: float) -> bool:
        """It fell in the last `window_s` of a run that did not end early for being idle."""
        return bool(self.end and not self.end.idle and event.time > self.end.time - window_s)


def per_history(read: Callable[[History], T]) -> Callable[[History], T]:
    """For what several properties of one run need."""
    known: WeakKeyDictionary[History, T] = WeakKeyDictionary()

    def once(history: History) -> T:
        if history not in known:
            known[history] = read(history)
        return known[history]

    return once


def parse(kind: type[M], data: bytes) -> M:
    """Bytes that are no such message read as an empty one: a checker must not crash."""
    try:
        return kind.FromString(data)
    except DecodeError:
        return kind()


def tally(sends: Sequence[tuple[int, Send]]) -> str:
    """`12 Request from solution.py:14, 9 Reply from solution.py:30`, commonest first."""
    counts = Counter((send.type.lstrip("/"), send.where) for _, send in sends).most_common(4)
    return ", ".join(
        f"{count:,} {name}" + (f" from {where}" if where else "") for (name, where), count in counts
    )
