"""A run as its properties see it: the trace, indexed and decoded once."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, wraps
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from google.protobuf import descriptor_pool
from google.protobuf.message import DecodeError, Message

from partita.engine.causality import HappenedBefore
from partita.engine.records import (
    Call,
    Delivered,
    Injected,
    Reported,
    Retried,
    Returned,
    Sent,
    Uptime,
    in_order,
)
from partita.model.faults import NODE_MOVES, FaultKind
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
    Write,
)
from partita.node.contract import Rpc, rpcs_of

E = TypeVar("E", bound=Event)
M = TypeVar("M", bound=Message)
T = TypeVar("T")
_LONG_WAIT_S = 1.0


class History:
    """The events of one run. Every list that it returns is in the order of the trace.

    The lists and their messages are shared by all properties, so do not change them.
    """

    def __init__(
        self,
        scenario: Scenario,
        events: Sequence[Event],
        *,
        from_boot: bool = True,
        reports_before: Sequence[Report] = (),
    ) -> None:
        self.scenario = scenario
        """What was asked for: the nodes, parameters, workload, network and faults."""
        self.events = events
        """The trace. A position is an index into it."""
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
        self.derived: dict[object, Any] = {}  # What `per_history` has worked out.
        self._decoded: dict[tuple[type, type[Message]], list[Any]] = {}

    @property
    def nodes(self) -> tuple[int, ...]:
        """The ids of the nodes, in the scenario's order."""
        return self.scenario.nodes

    @property
    def params(self) -> Mapping[str, Any]:
        """The algorithm's parameters in this run."""
        return self.scenario.params

    def calls(self, *rpcs: str) -> list[Call[Any, Any]]:
        """Returns the clients' calls to these rpcs, or to all, each paired with its return."""
        if not rpcs:
            return list(self.call_by_number.values())
        known = _client_rpcs(self.scenario.client_service)
        if unknown := [rpc for rpc in rpcs if rpc not in known]:
            raise LookupError(f"the clients' rpcs are {', '.join(known)}, and not {unknown[0]!r}")
        return [call for call in self.call_by_number.values() if call.rpc in rpcs]

    def returns(self, *rpcs: str) -> list[Returned[Any, Any]]:
        """Returns the moments at which calls to these rpcs, or to any, returned an answer."""
        return in_order(
            Returned(call.returned_at, call.returned_s, call.node, call, call.response)
            for call in self.calls(*rpcs)
            if call.returned_at is not None and call.returned_s is not None and not call.refused
        )

    def requests(
        self,
        *rpcs: str,
        key: Callable[[Call[Any, Any]], Hashable] | None = None,
    ) -> list[Retried[Any, Any]]:
        """Returns the clients' requests to these rpcs, or to all, each with its tries.

        The tries of one request are the calls of one `Session.request`, or else those that have the
        same `key`. Any other call is a request of its own. A response is no answer if the
        workload's `is_refusal` says so.
        """
        requests: defaultdict[Hashable, Retried[Any, Any]] = defaultdict(Retried)
        for call in self.calls(*rpcs):
            requests[key(call) if key else call.request_number or call].tries.append(call)
        return list(requests.values())

    def reports(self, kind: type[M]) -> list[Reported[M]]:
        """Returns the nodes' reports of one message type."""
        if (Reported, kind) not in self._decoded:
            name = kind.DESCRIPTOR.name
            self._decoded[Reported, kind] = [
                Reported(at, report.time, report.node, parse(kind, report.data))
                for at, report in self.all(Report)
                if report.type == name
            ]
        return self._decoded[Reported, kind]

    def sends(self, kind: type[M]) -> list[Sent[M]]:
        """Returns the peer requests or replies of one type, those to the sender itself too."""
        if (Sent, kind) not in self._decoded:
            name, messages, records = kind.DESCRIPTOR.name, dict[bytes, M](), []
            for at, send in self.all(Send):
                if send.type == name:
                    if send.data not in messages:
                        messages[send.data] = parse(kind, send.data)
                    records.append(
                        Sent(at, send.time, send.node, send.to, messages[send.data], send)
                    )
            self._decoded[Sent, kind] = records
        return self._decoded[Sent, kind]

    def sends_to_peers(self, kind: type[M]) -> list[Sent[M]]:
        """Returns the `sends` of one type that went to another node."""
        return [sent for sent in self.sends(kind) if sent.to != sent.node]

    def deliveries(self, kind: type[M]) -> list[Delivered[M]]:
        """Returns the deliveries of peer messages of one type."""
        if (Delivered, kind) not in self._decoded:
            by_number = {sent.event.message: sent for sent in self.sends(kind)}
            self._decoded[Delivered, kind] = [
                Delivered(at, deliver.time, deliver.node, sent.node, sent.message, sent)
                for at, deliver in self.all(Deliver)
                if (sent := by_number.get(deliver.message))
            ]
        return self._decoded[Delivered, kind]

    def faults(self, *kinds: FaultKind) -> list[Injected]:
        """Returns the faults of these kinds, or of all, that took effect."""
        return [
            Injected(at, inject.time, inject.fault.node or 0, inject.fault.kind, inject.fault)
            for at, inject in self.all(Inject)
            if not kinds or inject.fault.kind in kinds
        ]

    @cached_property
    def uptimes(self) -> dict[int, list[Uptime]]:
        """For each node, its stretches from a boot to a crash. A paused node counts as up."""
        found = {node: [Uptime(node, 0, 0.0)] for node in self.nodes}
        for fault in self.faults("crash", "restart"):
            stretches = found.get(fault.node)
            if not stretches:
                continue
            if fault.kind == "restart":
                if stretches[-1].crashed_at > fault.at:  # It joins late, so it was never up.
                    stretches.pop()
                stretches.append(Uptime(fault.node, fault.at, fault.time))
            elif stretches[-1].crashed_at > fault.at:
                stretches[-1].crashed_at, stretches[-1].crashed_s = fault.at, fault.time
        return found

    def uptime(self, node: int, at: int) -> Uptime | None:
        """Returns the node's uptime that holds this position, or None if it was down."""
        stretches = self.uptimes.get(node, [])
        begun = bisect_right(stretches, at, key=attrgetter("at"))
        if begun and at < stretches[begun - 1].crashed_at:
            return stretches[begun - 1]
        return None

    @cached_property
    def happened_before(self) -> HappenedBefore:
        """Lamport's order on the nodes' own steps. For a call, use `served_at` or `returned_at`."""
        nodes: dict[int, int] = {}
        for kind in (Serve, Return, Send, Deliver, Report, Write):
            nodes |= {at: event.node for at, event in self._by_kind[kind]}
        sent_at = {send.message: at for at, send in self.all(Send)}
        causes = {at: [sent_at[e.message]] for at, e in self.all(Deliver) if e.message in sent_at}
        return HappenedBefore(dict(sorted(nodes.items())), causes)

    @cached_property
    def call_by_number(self) -> dict[int, Call[Any, Any]]:
        """The clients' calls, by the number that their events carry."""
        rpcs = _client_rpcs(self.scenario.client_service)
        is_refusal = self.scenario.workload.is_refusal
        calls: dict[int, Call[Any, Any]] = {}
        for at, invoke in self.all(Invoke):
            if rpc := rpcs.get(invoke.rpc):
                request = parse(rpc.request, invoke.data)
                calls[invoke.call] = Call(
                    at, invoke.time, invoke.node, invoke.call, rpc.name, request, invoke.request
                )
        for at, serve in self.all(Serve):
            if (call := calls.get(serve.call)) and call.served_at is None:
                call.served_at = at
        for at, returned in self.all(Return):
            if (call := calls.get(returned.call)) and call.at < at:
                call.response = parse(rpcs[call.rpc].response, returned.data)
                call.returned_at, call.returned_s = at, returned.time
                call.refused = not rpcs[call.rpc].one_way and is_refusal(call.response)
        for at, abort in self.all(Abort):
            if call := calls.get(abort.call):
                call.aborted_at, call.error = at, abort.status
        return calls

    def all(self, kind: type[E]) -> list[tuple[int, E]]:
        """Returns the trace's own events of one kind, undecoded, each after its position."""
        return self._by_kind[kind]

    def merged(self, *kinds: type[Event]) -> list[tuple[int, Event]]:
        """Returns the trace's own events of several kinds, each after its position."""
        return sorted(chain.from_iterable(map(self.all, kinds)), key=itemgetter(0))

    @property
    def of_program(self) -> bool:
        """Whether the nodes are an ordinary gRPC program."""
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
        """The `Send` events between two different nodes. One send on a LAN counts once."""
        firsts: dict[tuple[int, str], int] = {}
        return [
            pair
            for pair in self.all(Send)
            if (send := pair[1]).node != send.to
            and (not send.lan or firsts.setdefault((send.node, send.lan), send.to) == send.to)
        ]

    @cached_property
    def send_by_number(self) -> dict[int, Send]:
        """The `Send` events, by the number of their message."""
        return {send.message: send for _, send in self.all(Send)}

    @cached_property
    def delivered_at(self) -> dict[int, int]:
        """By the number of each message that arrived, the position of its first delivery."""
        return {deliver.message: at for at, deliver in reversed(self.all(Deliver))}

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
        """Whether it holds every call since boot, which a second load on a cluster does not."""
        return all(invoke.call == 1 for _, invoke in self.all(Invoke)[:1])

    @cached_property
    def open_calls(self) -> list[tuple[int, Invoke]]:
        """The `Invoke` events of the calls that were still under way at the end."""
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
            if isinstance(event, Deliver) and (send := self.send_by_number.get(event.message)):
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
        """Whether no node crashed and no message could be lost or repeated."""
        network = self.scenario.network
        kinds = ("crash",) if network.direct else ("crash", "loss", "duplicate")
        harsh = any(event.fault.kind in kinds for _, event in self.all(Inject))
        return not (
            harsh or self.all(Drop) or (network.loss and not network.direct) or network.duplicate
        )

    @cached_property
    def certain(self) -> bool:
        """Whether each node's events are in its own order. See `Serve.certain`."""
        return not self.of_program and all(serve.certain for _, serve in self.all(Serve))

    def is_late(self, event: Event, window_s: float) -> bool:
        """Returns True if the event fell in the last `window_s` of a run that never went idle."""
        return bool(self.end and not self.end.idle and event.time > self.end.time - window_s)


@cache
def _client_rpcs(service: str) -> dict[str, Rpc]:
    return {rpc.name: rpc for rpc in rpcs_of(descriptor_pool.Default().FindServiceByName(service))}


def per_history(read: Callable[[History], T]) -> Callable[[History], T]:
    """Wraps a function of a history so that it runs once for each, however many properties ask."""

    @wraps(read)
    def once(history: History) -> T:
        if read not in history.derived:
            history.derived[read] = read(history)
        result: T = history.derived[read]
        return result

    return once


def parse(kind: type[M], data: bytes) -> M:
    """Decodes a message. Bytes that are no such message give an empty one, and no error."""
    try:
        return kind.FromString(data)
    except DecodeError:
        return kind()


def tally(sends: Sequence[tuple[int, Send]]) -> str:
    """Counts sends by type and line, as in `12 Request from solution.py:14, 9 Reply from ...`."""
    counts = Counter((send.type.lstrip("/"), send.where) for _, send in sends).most_common(4)
    return ", ".join(
        f"{count:,} {name}" + (f" from {where}" if where else "") for (name, where), count in counts
    )
