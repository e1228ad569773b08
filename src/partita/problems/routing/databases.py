"""The properties of link-state protocols, read from the records that each router sent and got."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import networkx

from partita.kit import Finding, History, Injected, in_order, parse, per_history
from partita.kit.figures import Reading
from partita.kit.trace import Deliver, Send
from partita.problems.routing import evidence
from partita.problems.routing.network import NetworkState
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import Steady
from partita.v1.routing.link_state_pb2 import Advertisement
from partita.v1.routing.mospf_pb2 import Roster

MIN_INTERVAL, REFRESH = 5, 1800
"""In the protocol's seconds."""


class Adjacency(NamedTuple):
    neighbour: int
    weight: int
    link: str


class Member(NamedTuple):
    node: int
    group: int


class Record(NamedTuple):
    """An Advertisement with its adjacencies, or a Roster with its members."""

    type: str
    origin: int
    serial: int
    adjacencies: frozenset[Adjacency] = frozenset()
    members: frozenset[Member] = frozenset()

    def __str__(self) -> str:
        return f"node {self.origin}'s {self.type} {self.serial}"


class Transfer(NamedTuple):
    """A node sent a record, or got one."""

    at: int
    time: float
    node: int
    record: Record
    to: int | None = None
    """None if it got the record."""

    @property
    def is_send(self) -> bool:
        return self.to is not None

    @property
    def key(self) -> tuple[str, int]:
        return self.record.type, self.record.origin


Database = dict[tuple[str, int], Transfer]
"""By type and origin, the newest record."""


def _record(type_name: str, data: bytes) -> Record | None:
    if type_name == "Advertisement":
        said = parse(Advertisement, data)
        adjacencies = frozenset(
            Adjacency(neighbour, link.weight, link.name)
            for link in said.attachments
            for neighbour in link.neighbours
        )
        return Record(type_name, said.origin, said.serial, adjacencies=adjacencies)
    if type_name == "Roster":
        roster = parse(Roster, data)
        members = frozenset(Member(member.node, member.group) for member in roster.members)
        return Record(type_name, roster.origin, roster.serial, members=members)
    return None


@per_history
def transfers(history: History) -> list[Transfer]:
    """Returns each send and each arrival of a record, in order."""
    found, read = [], cache(_record)
    for at, event in history.merged(Send, Deliver):
        assert isinstance(event, Send | Deliver)
        send = history.send_by_number.get(event.message)
        if send and (record := read(send.type, send.data)):
            to = send.to if event is send else None
            found.append(Transfer(at, event.time, event.node, record, to))
    return found


def _transfers_and_crashes(history: History) -> list[Transfer | Injected]:
    """A node that crashes loses its database."""
    return in_order(transfers(history), history.faults("crash"))


def databases(run: Run) -> Iterator[tuple[Steady, dict[int, Database]]]:
    """Yields what each node had got when a steady packet was sent, unless nothing is new."""
    held = defaultdict[int, Database](dict)
    ahead = deque(_transfers_and_crashes(run.history))
    shown: set[object] = set()
    for steady in run.steady:
        while ahead and ahead[0].at < steady.at:
            event = ahead.popleft()
            shown.clear()
            if isinstance(event, Injected):
                held[event.node] = {}
            elif not event.is_send:
                old = held[event.node].get(event.key)
                if not old or event.record.serial > old.record.serial:
                    held[event.node][event.key] = event
        situation = steady.network, steady.packet.group, run.timeline.members[steady.at]
        if situation not in shown:
            shown.add(situation)
            yield steady, held


def connected_routers(network: NetworkState) -> list[list[int]]:
    """Returns the routers of each part of the network."""
    parts = networkx.connected_components(network.graph)
    return [sorted(filter(network.is_router, part)) for part in parts]


@rule("freshness", from_boot=True)
def freshness(run: Run) -> Results:
    """A router passes on only what it has received, unchanged, and never a lower serial of an
    origin than one that it has sent."""
    received: set[tuple[int, Record]] = set()
    for at, _, node, record, to in transfers(run.history):
        if to is None:
            received.add((node, record))
        elif node != record.origin and (node, record) not in received:
            yield Finding(f"node {node} sent {record}, but had not received it like that", (at,))
    yield from _outdated_records(run.history)
    yield evidence.sent(run, "Advertisement")


def _outdated_records(history: History) -> Iterator[Finding]:
    """Goes by a router's own sends, which show what it knew even if it queues what it receives."""
    last_sent = defaultdict[int, Database](dict)
    for event in _transfers_and_crashes(history):
        if isinstance(event, Injected):
            last_sent[event.node] = {}
        elif event.is_send:
            old = last_sent[event.node].get(event.key)
            if old and event.record.serial < old.record.serial:
                yield Finding(
                    f"node {event.node} sent {event.record} after it had sent the newer "
                    f"{old.record.serial}",
                    (old.at, event.at),
                )
            last_sent[event.node][event.key] = event


@rule("database", from_boot=True)
def complete_database(run: Run) -> Results:
    """When a steady packet is sent, the newest `Advertisement` that each router has received from
    each other one in reach lists exactly that router's neighbours."""
    for steady, held in databases(run):
        for routers in connected_routers(steady.network):
            for origin in routers:
                truth = frozenset(
                    Adjacency(neighbour, edge["weight"], edge["link"])
                    for neighbour, edge in steady.network.graph[origin].items()
                )
                for node in routers:
                    got = held[node].get(("Advertisement", origin))
                    if node == origin or (got and got.record.adjacencies == truth):
                        continue
                    what = f"no Advertisement of node {origin}"
                    if got:
                        flaw = _difference(got.record.adjacencies, truth)
                        what = f"none newer than {got.record}, which {flaw}"
                    yield Finding(
                        f"the network had long been still, but node {node} had received {what}",
                        (got.at, steady.at) if got else (steady.at,),
                    )
    yield evidence.steady_and_sent(run, "Advertisement")


def _difference(listed: frozenset[Adjacency], truth: frozenset[Adjacency]) -> str:
    lacking = truth - listed
    verb = "lacks" if lacking else "wrongly lists"
    wrong = min(lacking or listed - truth)
    return f"{verb} neighbour {wrong.neighbour} on {wrong.link!r}, of weight {wrong.weight}"


@rule("quiescence", from_boot=True)
def quiescence(run: Run) -> Results:
    """Nothing is flooded while all is still. Until the first `Reroute`, no router sends a neighbour
    the same thing twice."""
    sends = [each for each in transfers(run.history) if each.is_send]
    yield from _repeats(run.history, sends)
    refresh_s = (REFRESH - MIN_INTERVAL) * run.protocol.second_s
    for at, time_s, node, record, _ in sends:
        if run.timeline.recovering.over_at(time_s) < time_s < refresh_s:
            groups = run.timeline.regrouping.values() if record.type == "Roster" else ()
            if all(regrouping.over_at(time_s) < time_s for regrouping in groups):
                yield Finding(f"node {node} sent {record}, though all had long been still", (at,))
    yield evidence.steady_and_sent(run, "Advertisement")


def _repeats(history: History, sends: list[Transfer]) -> Iterator[Finding]:
    """Finds repeats before the first Reroute or restart. After one, a database may be resent."""
    causes = [call.at for call in history.calls("Reroute")]
    causes += [restart.at for restart in history.faults("restart")]
    until_at = min(causes, default=len(history.events))
    first_at: dict[tuple[int, int | None, Record], int] = {}
    for at, _, node, record, to in sends:
        if at >= until_at:
            return
        if (first := first_at.setdefault((node, to, record), at)) != at:
            yield Finding(f"node {node} sent {record} to node {to} twice", (first, at))


PROPERTIES = (freshness, complete_database, quiescence)


def figures(history: History) -> Iterator[Reading]:
    """Yields for each record how long it took to reach the last node that got it."""
    reached_s = defaultdict[Record, dict[int, float]](dict)
    for each in transfers(history):
        reached_s[each.record].setdefault(each.node, each.time)
    for record, by_node in reached_s.items():
        issued_s = next(iter(by_node.values()))
        took_ms = 1000 * (max(by_node.values()) - issued_s)
        yield Reading("Time to flood (ms)", record.type, issued_s, took_ms, style="dots")
