"""Works out which object each call was about, from the clients' calls alone."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import Any

from partita.kit import Call, History, Injected, Returned, in_order, per_history
from partita.kit.client_nodes import CallSpan
from partita.kit.text import brief
from partita.v1.rmi.rmi_pb2 import Outcome

NAMING_VERBS = ("Create", "Move", "Find")
"""The calls that take a name. The others invoke a method through a proxy."""


@dataclass(slots=True)
class Slot:
    """A name or a link, which refers to an object. Reading it is certain only between writes."""

    value: RemoteObject | None = None
    writers: int = 0
    written_at: int = -1

    def end_write(self, value: RemoteObject | None, began_at: int, returned_at: int) -> None:
        """Records a write. If it overlapped another, the value is unknown from then on."""
        self.writers -= 1
        self.value = value if self.written_at < began_at else None
        self.written_at = returned_at

    def read(self, began_at: int) -> RemoteObject | None:
        """Returns what a call that began at this position read, unless a write overlapped it."""
        return self.value if not self.writers and self.written_at < began_at else None


@dataclass(slots=True)
class Stay:
    """The positions between which a server may have had an object.

    It lasts from the start of the call that brought the object to the return of the one that took
    it away.
    """

    server: int
    since: int
    arrived_at: float = inf
    until: float = inf


@dataclass(slots=True, eq=False)
class RemoteObject:
    name: str
    first_total: int
    stays: list[Stay]
    link: Slot = field(default_factory=Slot)

    def __str__(self) -> str:
        return f"the object {brief(self.name)} that began at {self.first_total}"


@dataclass(slots=True)
class Proxy:
    remote: RemoteObject | None
    passed: bool
    """Whether it is a method's result, and not the registry's."""
    stays_seen: int = 1


@dataclass(slots=True, eq=False)
class ObjectCall(CallSpan):
    """A client's call, with the objects that it was about."""

    outcome: Outcome
    verb: str
    """Create, Move, Find or a method's name."""
    subject: str = ""
    """A name, or a proxy's variable."""
    amount: int = 0
    other: str = ""
    """A second variable, which has an argument or gets a result."""
    remote: RemoteObject | None = None
    """The object that it made, moved, found or called, if that is known."""
    target: RemoteObject | None = None
    """The object that it added to or linked to."""
    by_reference: bool = False
    """Whether it got there through a reference that had been an argument."""
    holders: tuple[int, ...] = ()
    """The servers that may have had the object while the call lasted. For `add_to_link` that is the
    linked object, if it is known."""
    detours: float = 0
    """The moves that its proxies may not have heard of. It is infinite if the call met one under
    way, or if it is not known which link it followed."""

    @property
    def adds(self) -> bool:
        return self.verb in ("add", "add_to_link")

    def __str__(self) -> str:
        if self.verb in NAMING_VERBS:
            return f"node {self.node}'s {self.verb} of {brief(self.subject)}"
        return f"node {self.node}'s {self.subject}.{self.verb}({self.amount or self.other})"


class ObjectCalls:
    """All calls of a run. It follows names, links and proxies as a right solution would."""

    def __init__(self, history: History) -> None:
        self.names: defaultdict[str, Slot] = defaultdict(Slot)
        self._proxies: defaultdict[int, dict[str, Proxy]] = defaultdict(dict)
        by_call: dict[object, ObjectCall] = {}
        for record in in_order(history.calls(), history.returns(), history.faults("crash")):
            match record:
                case Call():
                    by_call[record] = self._begin(record)
                case Returned() if call := by_call.get(record.call):
                    self._end(call, record.at)
                case Injected():
                    self._proxies.pop(record.node, None)
        self.all = list(by_call.values())

    def _begin(self, made: Call[Any, Outcome]) -> ObjectCall:
        request, outcome = made.request, made.response or Outcome()
        call = ObjectCall(made.at, made.node, outcome, made.rpc, returned_at=made.returned_at)
        if made.rpc == "Create":
            call.subject = request.name
            call.remote = RemoteObject(request.name, request.total, [Stay(call.node, call.at)])
            self.names[request.name].writers += 1
        elif made.rpc == "Move":
            call.subject = request.name
            call.remote = self.names[request.name].read(call.at)
            if call.remote:
                call.remote.stays.append(Stay(request.to, call.at))
        elif made.rpc == "Find":
            call.subject, call.other = request.name, request.proxy
        else:
            call.verb, call.subject = request.method, request.proxy
            call.amount, call.other = request.amount, request.other
            proxies = self._proxies[call.node]
            if proxy := proxies.get(call.subject):
                call.remote, call.by_reference = proxy.remote, proxy.passed
            if call.verb == "set_link" and call.remote:
                call.remote.link.writers += 1
                call.target = proxies[call.other].remote if call.other in proxies else None
        return call

    def _end(self, call: ObjectCall, returned_at: int) -> None:
        remote, proxies = call.remote, self._proxies[call.node]
        if call.verb == "Find":
            call.remote = remote = self.names[call.subject].read(call.at)
            if not call.outcome.error:
                stays_seen = len(remote.stays) if remote else 1
                proxies[call.other] = Proxy(remote, passed=False, stays_seen=stays_seen)
        elif call.verb == "get_link":
            call.target = remote.link.read(call.at) if remote else None
        elif remote and call.verb in ("Create", "Move"):
            remote.stays[-1].arrived_at = returned_at
            if len(remote.stays) > 1:
                remote.stays[-2].until = returned_at
            if call.verb == "Create":
                self.names[call.subject].end_write(remote, call.at, returned_at)
            return
        elif remote and call.verb == "set_link":
            remote.link.end_write(call.target, call.at, returned_at)
        elif remote and call.verb == "add":
            call.target = remote
        elif remote and call.verb == "add_to_link":
            call.target = remote.link.read(call.at)
            call.by_reference = True
        if remote:
            _locate(call, remote, None if call.verb == "Find" else proxies.get(call.subject))
        if call.verb == "get_link":
            proxies[call.other] = Proxy(call.target, passed=True)


def _locate(call: ObjectCall, remote: RemoteObject, proxy: Proxy | None) -> None:
    """Fills in the `holders` and `detours` of a call that has just returned."""
    linked = call.target if call.verb == "add_to_link" else None
    reached = linked or remote
    for stay in reversed(reached.stays):
        if stay.until < call.at:
            break
        call.holders += (stay.server,)
    if proxy:
        call.detours = len(remote.stays) - proxy.stays_seen
        if linked:
            call.detours += len(linked.stays) - 1
        proxy.stays_seen = len(remote.stays)
    link_unknown = call.verb == "add_to_link" and not linked
    if link_unknown or any(each.stays[-1].arrived_at > call.at for each in (remote, reached)):
        call.detours = inf


object_calls_of = per_history(ObjectCalls)
