"""What the link-state protocols must flood, read from the messages that each router got."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

import networkx

from partita.kit import Finding, History, Property, parse, per_history
from partita.kit.figures import Reading
from partita.kit.trace import Deliver, Inject, Invoke, Send
from partita.problems.routing import evidence
from partita.problems.routing.cases import Case, Docket
from partita.problems.routing.checks import Check, judged
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.world import World
from partita.v1.routing.link_state_pb2 import Advertisement
from partita.v1.routing.mospf_pb2 import Roster

MIN_INTERVAL, REFRESH = 5, 1800
"""In the protocol's seconds."""

Fact = tuple[int, int] | tuple[int, int, str]
"""A member and its group, or a neighbour with the weight and the name of its link."""


class Record(NamedTuple):
    """An Advertisement or a Roster."""

    type: str
    origin: int
    serial: int
    facts: frozenset[Fact]

    def __str__(self) -> str:
        return f"node {self.origin}'s {self.type} {self.serial}"


class Step(NamedTuple):
    """A node sent a record, or got one. With no record, it crashed."""

    at: int
    time: float
    node: int
    record: Record | None
    sent: bool = False


Held = dict[tuple[str, int], tuple[int, Record]]
"""By type and origin, the newest record that a node has got, after its position."""


def _record(type: str, data: bytes) -> Record | None:
    facts: list[Fact]
    if type == "Advertisement":
        said = parse(Advertisement, data)
        facts = [(n, link.weight, link.name) for link in said.attachments for n in link.neighbours]
        return Record(type, said.origin, said.serial, frozenset(facts))
    if type == "Roster":
        roster = parse(Roster, data)
        facts = [(member.node, member.group) for member in roster.members]
        return Record(type, roster.origin, roster.serial, frozenset(facts))
    return None


@per_history
def steps(history: History) -> list[Step]:
    found, read, sends = [], cache(_record), history.send_by_number
    for at, event in history.merged(Send, Deliver, Inject):
        if isinstance(event, Send | Deliver):
            if (send := sends.get(event.message)) and (record := read(send.type, send.data)):
                found.append(Step(at, event.time, event.node, record, event is send))
        elif isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
            found.append(Step(at, event.time, event.fault.node, None))
    return found


def databases(history: History, found: Docket) -> Iterator[tuple[Case, dict[int, Held]]]:
    """What each node had got when a steady packet was sent. Repeats are left out."""
    held, ahead, shown = defaultdict[int, Held](dict), steps(history)[::-1], set[object]()
    for case in found.cases:
        while ahead and ahead[-1].at < case.trip.at:
            at, _, node, record, sent = ahead.pop()
            shown.clear()
            if not record:
                held[node] = {}
            elif not sent:
                old = held[node].get(key := record[:2])
                if not old or record.serial > old[1].serial:
                    held[node][key] = at, record
        trip = case.trip
        if (view := (case.world, trip.group, found.timeline.members[trip.at])) not in shown:
            shown.add(view)
            yield case, held


def router_parts(world: World) -> list[list[int]]:
    """The routers that can reach each other."""
    parts = networkx.connected_components(world.graph)
    return [sorted(filter(world.is_router, part)) for part in parts]


def _difference(facts: frozenset[Fact], truth: frozenset[Fact]) -> str:
    verb, wrong = ("lacks", truth - facts) if truth - facts else ("wrongly lists", facts - truth)
    node, weight, *name = min(wrong)
    return f"{verb} neighbour {node} on {''.join(name)!r}, of weight {weight}"


def _incomplete(history: History, found: Docket) -> Iterator[Finding]:
    for case, held in databases(history, found):
        world = case.world
        for routers in router_parts(world):
            for origin in routers:
                around = world.graph[origin].items()
                truth = frozenset[Fact]((n, edge["weight"], edge["link"]) for n, edge in around)
                for node in routers:
                    got = held[node].get(("Advertisement", origin))
                    if node == origin or (got and got[1].facts == truth):
                        continue
                    what = f"no Advertisement of node {origin}"
                    if got:
                        what = f"none newer than {got[1]}, which {_difference(got[1].facts, truth)}"
                    yield Finding(
                        f"the network had long been still, but node {node} had received {what}",
                        (*(got[:1] if got else ()), case.trip.at),
                    )


def _regressions(history: History, found: Docket) -> Iterator[Finding]:
    """A router's own sends show what it knew, even if it queues what it receives."""
    newest = defaultdict[int, Held](dict)
    for at, _, node, record, sent in steps(history):
        if not record:
            newest[node] = {}
        elif sent:
            old = newest[node].get(record[:2])
            if old and record.serial < old[1].serial:
                yield Finding(
                    f"node {node} sent {record} after it had sent the newer {old[1].serial}",
                    (old[0], at),
                )
            newest[node][record[:2]] = at, record


def _forgeries(history: History, found: Docket) -> Iterator[Finding]:
    had = set[tuple[int, Record]]()
    for at, _, node, record, sent in steps(history):
        if record and not sent:
            had.add((node, record))
        elif record and node != record.origin and (node, record) not in had:
            yield Finding(f"node {node} sent {record}, but had not received it like that", (at,))


def _chatter(history: History, found: Docket) -> Iterator[Finding]:
    timeline, refresh_s = found.timeline, (REFRESH - MIN_INTERVAL) * found.protocol.second_s
    for at, time_s, node, record, sent in steps(history):
        if record and sent and timeline.network.over_at(time_s) < time_s < refresh_s:
            stirs = timeline.groups.values() if record.type == "Roster" else ()
            if all(group.over_at(time_s) < time_s for group in stirs):
                yield Finding(f"node {node} sent {record}, though all had long been still", (at,))


def _echoes(history: History, found: Docket) -> Iterator[Finding]:
    """No neighbour needs a database before the first Reroute or restart."""
    reroutes = (at for at, call in history.all(Invoke) if call.rpc == "Reroute")
    restarts = (at for at, inject in history.all(Inject) if inject.fault.kind == "restart")
    until_at = min([*reroutes, *restarts], default=len(history.events))
    sent: dict[tuple[int, int, Record], int] = {}
    for at, _, node, record, _ in takewhile(lambda step: step.at < until_at, steps(history)):
        send = history.events[at]
        if not (record and isinstance(send, Send)):
            continue
        if (first := sent.setdefault((node, send.to, record), at)) != at:
            yield Finding(f"node {node} sent {record} to node {send.to} twice", (first, at))


def _either(*parts: Check) -> Check:
    return lambda history, found: (each for part in parts for each in part(history, found))


def properties(kind: type[Protocol]) -> list[Property]:
    make = partial(judged, kind)
    return [
        make(
            "freshness",
            "A router passes on only what it has received, unchanged, and never a lower serial of "
            "an origin than one that it has sent.",
            _either(_forgeries, _regressions),
            evidence.sent("Advertisement"),
        ),
        make(
            "database",
            "When a steady packet is sent, the newest `Advertisement` that each router has "
            "received from each other one in reach lists exactly that router's neighbours.",
            _incomplete,
            evidence.steady_after("Advertisement"),
        ),
        make(
            "quiescence",
            "Nothing is flooded while all is still. Until the first `Reroute`, no router sends a "
            "neighbour the same thing twice.",
            _either(_echoes, _chatter),
            evidence.steady_after("Advertisement"),
        ),
    ]


def figures(history: History) -> Iterator[Reading]:
    issued: dict[Record, float] = {}
    reached: defaultdict[Record, dict[int, float]] = defaultdict(dict)
    for _, time_s, node, record, _ in steps(history):
        if record:
            issued.setdefault(record, time_s)
            reached[record].setdefault(node, time_s)
    for record, since_s in issued.items():
        took_ms = 1000 * (max(reached[record].values()) - since_s)
        yield Reading("Time to flood (ms)", record.type, since_s, took_ms, style="dots")
