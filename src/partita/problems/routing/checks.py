"""The one checker of the multicast routing protocols."""

from collections.abc import Callable, Iterator
from functools import partial

from partita.kit import Finding, History, Property, only_kept_if, unfinished_calls
from partita.kit.text import name_nodes, plural
from partita.kit.topology import HOST
from partita.problems.routing import evidence
from partita.problems.routing.cases import Case, Docket, docket
from partita.problems.routing.evidence import Evidence
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import BROADCAST, Trip, ledger

Check = Callable[[History, Docket], Iterator[Finding]]
"""Yields what it finds wrong. Only the first is asked for."""


def judged(
    kind: type[Protocol],
    name: str,
    meaning: str,
    check: Check,
    tested: Evidence,
    *,
    at_end: bool = False,
) -> Property:
    """A property that is kept if `check` finds nothing in a run that has the evidence."""
    promise = Property(
        name, meaning, lambda history: next(check(history, docket(history, kind)), None), at_end
    )
    return only_kept_if(
        promise, lambda history: tested.is_in(history, docket(history, kind)), tested.otherwise
    )


def _had(trip: Trip, node: int, at: int) -> bool:
    arrivals = trip.arrivals.get(node)
    return trip.at < at if node == trip.source else bool(arrivals and arrivals[0].at < at)


def _integrity(history: History, found: Docket) -> Iterator[Finding]:
    book, roles = ledger(history), found.timeline.world_at(0).roles
    for at, report, delivery in book.deliveries:
        node, trip = report.node, book.trips.get(delivery.text)
        if not trip or trip.flow != (delivery.source, delivery.group):
            yield Finding(
                f"node {node} delivered {delivery.text[:40]!r} from node {delivery.source} to "
                f"group {delivery.group}, but no client sent that",
                (at,),
            )
        elif trip.group != BROADCAST and not any(
            a < at and trip.at < b for a, b in found.timeline.stays[node, trip.group]
        ):
            yield Finding(f"node {node} delivered {trip}, but was no member", (trip.at, at))
        elif not _had(trip, node, at):
            yield Finding(f"node {node} delivered {trip} before any message brought it", (at,))
    for hop, packet in book.strays:
        yield Finding(
            f"node {hop.node} passed on {packet.text[:40]!r} from node {packet.source} to group "
            f"{packet.group}, but no client sent that. A packet keeps its source, group and text",
            (hop.at,),
        )
    for trip in book.trips.values():
        for hop in trip.hops:
            if not _had(trip, hop.node, hop.at):
                yield Finding(f"node {hop.node} sent {trip} before it had it", (hop.at,))
            elif roles[hop.node] == HOST and hop.node != trip.source:
                yield Finding(f"host {hop.node} forwarded {trip}, as only routers may", (hop.at,))


def _any_packet_moved(history: History, found: Docket) -> bool:
    return bool(ledger(history).deliveries) or evidence.TRAVELLED.is_in(history, found)


def _where_it_stopped(case: Case, member: int, protocol: Protocol) -> tuple[str, int]:
    trip, parents = case.trip, case.world.parents(case.trip.source)
    if member == trip.source:
        return "A sender that is a member delivers its own packets", trip.at
    if blockage := protocol.blockage(case.world, trip, member):
        return blockage
    if arrivals := trip.arrivals.get(member):
        return f"It got the packet from node {arrivals[0].hop.node}", arrivals[0].at
    node = member
    while ups := parents.get(node):
        up = min(ups, key=lambda up: (up != trip.source and up not in trip.arrivals, up))
        if up == trip.source or up in trip.arrivals:
            sent = [hop.at for hop in trip.hops if hop.node == up and node in hop.to]
            verb = "sent it, but it never came" if sent else "had it, and did not pass it on"
            at = trip.at if up == trip.source else trip.arrivals[up][0].at
            return f"On a shortest path there, node {up} {verb} to node {node}", max([at, *sent])
        node = up
    return "No path leads there", trip.at


def _delivery(history: History, found: Docket) -> Iterator[Finding]:
    if stuck := unfinished_calls(history):
        yield stuck
    for case in found.cases:
        if case.sure and (missed := sorted(case.audience - case.trip.deliveries.keys())):
            why, at = _where_it_stopped(case, missed[0], found.protocol)
            first = f", starting with node {missed[0]}" if len(missed) > 1 else ""
            yield Finding(
                f"{name_nodes(missed)} never delivered {case.trip}, though the group and the "
                f"network had long been still{first}. {why}",
                (case.trip.at, at),
            )


def _duplicates(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        for node, reports in case.trip.deliveries.items() if case.settled else ():
            if len(reports) > 1:
                senders = sorted({each.hop.node for each in case.trip.arrivals.get(node, ())})
                came = f". It came from {name_nodes(senders)}" if senders else ""
                yield Finding(
                    f"node {node} delivered {case.trip} {len(reports)} times, though the tree "
                    f"had had time to settle{came}",
                    tuple(reports[:2]),
                )


def _loops(history: History, found: Docket) -> Iterator[Finding]:
    timeline = found.timeline
    for trip in ledger(history).trips.values():
        if trip.hops:
            last = trip.hops[-1]
            since_s = max(trip.returned_s or last.time, timeline.network.over_at(last.time))
            if last.time > since_s + 2 * found.protocol.flight_s(timeline.world_at(last.time)):
                senders = name_nodes(sorted({hop.node for hop in trip.hops[-20:]}))
                yield Finding(
                    f"{trip} was still being sent {last.time - trip.time:.2f}s after its call, "
                    f"lately by {senders}: {plural(len(trip.hops), 'transmission')} in all",
                    (trip.at, *(hop.at for hop in trip.hops[:20][-3:])),
                )


def _cost(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        if case.lean and (waste := found.protocol.waste(case.world, case.trip, case.audience)):
            members = sorted(case.audience)
            aim = f"to reach {name_nodes(members)}" if members else "with no member in reach"
            yield Finding(
                f"{case.trip} took {plural(len(case.trip.hops), 'transmission')} {aim}, "
                f"after all had settled: {waste.message}",
                (case.trip.at, *waste.events),
            )


def _off_the_reverse_path(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        trip, world = case.trip, case.world
        parents = world.parents(trip.source)
        for hop in trip.hops:
            if (ups := parents.get(hop.node)) and (came := trip.before(hop.node, hop.at)):
                right = {world.graph[hop.node][up]["link"] for up in ups}
                if not any(each.hop.link in right for each in came):
                    yield Finding(
                        f"node {hop.node} forwarded {trip}, which it had only from "
                        f"{name_nodes(sorted({each.hop.node for each in came}))}. Its next hop "
                        f"toward the source is node {min(ups)}",
                        (came[-1].at, hop.at),
                    )


def reverse_path(kind: type[Protocol]) -> Property:
    """For the protocols that forward by it."""
    meaning = "A router forwards a steady packet only if it came by the link toward its source."
    return judged(kind, "reverse-path", meaning, _off_the_reverse_path, evidence.FORWARDED)


def properties(kind: type[Protocol], cost: str, *own: Property) -> tuple[Property, ...]:
    """`cost` says what a settled packet may cost. A protocol's `own` come first, as causes."""
    make, owed = partial(judged, kind), "each settled packet"
    if kind.warm_ups:
        owed += ", and each steady one that has no other just ahead"
    return (
        make(
            "integrity",
            "Only members deliver, and only packets that a client sent and that have reached them. "
            "Packets travel unchanged, and hosts forward none.",
            _integrity,
            Evidence(_any_packet_moved, "no packet left its source or was delivered"),
        ),
        *own,
        make(
            "loop-freedom",
            "While the network is still, no packet travels for twice as long as a crossing takes.",
            _loops,
            evidence.TRAVELLED,
        ),
        make(
            "delivery",
            f"Every call returns, and each member that can be reached delivers {owed}.",
            _delivery,
            evidence.OWED,
            at_end=True,
        ),
        make(
            "no-duplicates",
            "No node delivers a settled packet twice.",
            _duplicates,
            evidence.DELIVERED,
        ),
        make(
            "message-cost",
            f"A settled packet is sent on at most {cost}.",
            _cost,
            evidence.LEAN,
            at_end=True,
        ),
    )
