"""Which object each call was about, read from the harness's own calls."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from partita.kit import History, parse, per_history
from partita.kit.text import brief
from partita.kit.trace import Inject, Invoke, Return
from partita.v1.rmi.rmi_pb2 import Creation, Invocation, Migration, Outcome, Search


@dataclass(slots=True)
class Slot:
    """A name or a link. What a call read from it is known only if no write overlapped that call."""

    thing: Thing | None = None
    writers: int = 0
    written_at: int = -1

    def written(self, thing: Thing | None, call: Call, position: int) -> None:
        self.writers -= 1
        self.thing = thing if self.written_at < call.at else None
        self.written_at = position

    def read(self, call: Call) -> Thing | None:
        return self.thing if not self.writers and self.written_at < call.at else None


@dataclass(slots=True)
class Stay:
    """From the start of the call that brought an object to the return of the one that took it."""

    server: int
    since: int
    arrived_at: float = inf
    until: float = inf


@dataclass(slots=True, eq=False)
class Thing:
    name: str
    total: int
    """At its creation."""
    stays: list[Stay]
    link: Slot = field(default_factory=Slot)

    def __str__(self) -> str:
        return f"the object {brief(self.name)} that began at {self.total}"


@dataclass(slots=True)
class Proxy:
    thing: Thing | None
    passed: bool
    """It is a method's result, and not the registry's."""
    stays_seen: int = 1


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    verb: str
    """Create, Move, Find or a method."""
    subject: str
    """A name, or a proxy's variable."""
    amount: int = 0
    other: str = ""
    returned_at: int | None = None
    outcome: Outcome = field(default_factory=Outcome)
    thing: Thing | None = None
    """What it made, moved, found or called, if that is known."""
    target: Thing | None = None
    """What it added to or linked to."""
    by_reference: bool = False
    """It got there through a reference that had been an argument."""
    holders: tuple[int, ...] = ()
    """The servers that may have had its target, or else its thing, while it lasted."""
    detours: float = 0
    """The moves that its proxies may not have heard of. Endless if it met one under way, or if
    it is not known which link it followed."""

    @property
    def adds(self) -> bool:
        return self.verb in ("add", "add_to_link")

    def __str__(self) -> str:
        if self.verb in ("Create", "Move", "Find"):
            return f"node {self.node}'s {self.verb} of {brief(self.subject)}"
        return f"node {self.node}'s {self.subject}.{self.verb}({self.amount or self.other})"


class Heap:
    def __init__(self, history: History) -> None:
        self._by_id: dict[int, Call] = {}
        self.names: defaultdict[str, Slot] = defaultdict(Slot)
        self._proxies: defaultdict[int | None, dict[str, Proxy]] = defaultdict(dict)
        for position, event in history.merged(Invoke, Return, Inject):
            if isinstance(event, Invoke) and (call := self._begin(position, event)):
                self._by_id[event.call] = call
            elif isinstance(event, Return) and (call := self._by_id.get(event.call)):
                call.returned_at, call.outcome = position, parse(Outcome, event.data)
                self._end(call, position)
            elif isinstance(event, Inject) and event.fault.kind == "crash":
                self._proxies.pop(event.fault.node, None)
        self.calls = list(self._by_id.values())

    def _begin(self, at: int, invoke: Invoke) -> Call | None:
        node = invoke.node
        if invoke.rpc == "Create":
            made = parse(Creation, invoke.data)
            self.names[made.name].writers += 1
            thing = Thing(made.name, made.total, [Stay(node, at)])
            return Call(at, node, "Create", made.name, thing=thing)
        if invoke.rpc == "Move":
            move = parse(Migration, invoke.data)
            call = Call(at, node, "Move", move.name)
            if moving := self.names[move.name].read(call):
                call.thing = moving
                moving.stays.append(Stay(move.to, at))
            return call
        if invoke.rpc == "Find":
            search = parse(Search, invoke.data)
            return Call(at, node, "Find", search.name, other=search.proxy)
        if invoke.rpc != "Invoke":
            return None
        asked, proxies = parse(Invocation, invoke.data), self._proxies[node]
        call = Call(at, node, asked.method, asked.proxy, asked.amount, asked.other)
        if proxy := proxies.get(asked.proxy):
            call.thing, call.by_reference = proxy.thing, proxy.passed
        if call.verb == "set_link" and call.thing:
            call.thing.link.writers += 1
            call.target = proxies[asked.other].thing if asked.other in proxies else None
        return call

    def _end(self, call: Call, position: int) -> None:
        thing, proxies = call.thing, self._proxies[call.node]
        if call.verb == "Find":
            call.thing = thing = self.names[call.subject].read(call)
            if not call.outcome.error:
                proxies[call.other] = Proxy(thing, False, len(thing.stays) if thing else 1)
        elif call.verb == "get_link":
            call.target = thing.link.read(call) if thing else None
        elif thing and call.verb in ("Create", "Move"):
            thing.stays[-1].arrived_at = position
            for left in thing.stays[-2:-1]:
                left.until = position
            if call.verb == "Create":
                self.names[call.subject].written(thing, call, position)
            return
        elif thing and call.verb == "set_link":
            thing.link.written(call.target, call, position)
        elif thing and call.adds:
            call.target = thing if call.verb == "add" else thing.link.read(call)
            call.by_reference |= call.verb == "add_to_link"
        if thing:
            self._locate(call, thing, proxies.get(call.subject) if call.verb != "Find" else None)
        if call.verb == "get_link":
            proxies[call.other] = Proxy(call.target, passed=True)

    def _locate(self, call: Call, thing: Thing, proxy: Proxy | None) -> None:
        far = call.target if call.verb == "add_to_link" else None
        for stay in reversed((far or thing).stays):
            if stay.until < call.at:
                break
            call.holders += (stay.server,)
        if proxy:
            call.detours = len(thing.stays) - proxy.stays_seen + (len(far.stays) - 1 if far else 0)
            proxy.stays_seen = len(thing.stays)
        unknown = call.verb == "add_to_link" and not far
        if unknown or any(each.stays[-1].arrived_at > call.at for each in (thing, far or thing)):
            call.detours = inf


heap_of = per_history(Heap)
