"""What may be demanded of each packet, from how long all had been still when it was sent."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from math import inf

from partita.kit import History, Span, parse, per_history
from partita.kit.trace import Abort, Inject, Invoke, Lift, Return
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import Flow, Trip, ledger
from partita.problems.routing.world import Outages, World
from partita.v1.routing.routing_pb2 import GroupRequest


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        ordered = sorted(spans)
        self._begins = [begin for begin, _ in ordered]
        self._ends = [-inf, *accumulate((end for _, end in ordered), max)]

    def over_at(self, time_s: float) -> float:
        """When all those that have begun by then have ended."""
        return self._ends[bisect_right(self._begins, time_s)]


@dataclass(frozen=True, slots=True)
class Case:
    """A steady packet: the network and its group were still, from well before to well after."""

    trip: Trip
    world: World
    audience: Set[int]
    sure: bool
    """Its audience must get it: it is settled, or it travelled with no other just ahead."""
    settled: bool
    """Its tree had been shaped, so nobody gets it twice."""
    lean: bool
    """Its cost is judged too."""


class Timeline:
    """The changes of the network and of the groups."""

    def __init__(self, history: History, protocol: Protocol) -> None:
        self.protocol = protocol
        outages = Outages(history.scenario, protocol.routing)
        self._times, self._worlds = [-inf], [outages.world]
        self.stays: defaultdict[tuple[int, int], list[list[int]]] = defaultdict(list)
        """For a node and a group, the positions from which and up to which it may deliver."""
        self.members: dict[int, frozenset[int]] = {}
        """Of its group, at the position of each Multicast."""
        ends = {event.call: event.time for _, event in history.all(Return)}
        ends |= {event.call: event.time for _, event in history.all(Abort)}
        groups: defaultdict[int, frozenset[int]] = defaultdict(frozenset)
        trips = {trip.at: trip for trip in ledger(history).trips.values()}
        stirs: defaultdict[int, list[Span]] = defaultdict(list)
        leaves: dict[int, int] = {}
        # Before a load, the last Reroute may have come at any moment.
        began_s = 0.0 if history.has_all_calls else history.events[0].time
        network = [(-inf, began_s + protocol.recovery_s(outages.world))]
        told_s = history.scenario.workload.convergence[1]

        def leave(at: int, node: int, group: int) -> None:
            if node in groups[group]:
                groups[group] -= {node}
                self.stays[node, group][-1][1] = at

        crashed: set[int | None] = set()
        for at, event in history.merged(Invoke, Return, Inject, Lift):
            world = self._worlds[-1]
            if isinstance(event, Inject | Lift):
                fault = event.fault
                if outages.apply(fault) if isinstance(event, Inject) else outages.lift(fault):
                    self._times.append(event.time)
                    self._worlds.append(world := outages.world)
                    network.append((event.time, event.time + told_s + protocol.recovery_s(world)))
                if fault.kind == "restart":
                    crashed.discard(fault.node)
                elif fault.kind == "crash" and fault.node:
                    crashed.add(fault.node)
                    for group in groups:
                        leave(at, fault.node, group)
            elif isinstance(event, Return) and event.call in leaves:
                leave(at, event.node, leaves[event.call])
            elif not isinstance(event, Invoke) or event.node in crashed:
                continue
            elif at in trips:
                self.members[at] = groups[trips[at].group]
            elif event.rpc == "Reroute":
                network.append((event.time, ends.get(event.call, inf) + protocol.recovery_s(world)))
            elif event.rpc in ("Join", "Leave"):
                group = parse(GroupRequest, event.data).group
                stirs[group].append(
                    (event.time, ends.get(event.call, inf) + protocol.join_s(world))
                )
                if event.rpc == "Leave":
                    leaves[event.call] = group
                elif event.node not in groups[group]:
                    groups[group] |= {event.node}
                    self.stays[event.node, group].append([at, len(history.events)])
        self.network = Spans(network)
        self.stale = Spans((begin, end + protocol.stale_s()) for begin, end in network[1:])
        self.groups = {group: Spans(spans) for group, spans in stirs.items()}

    def world_at(self, time_s: float) -> World:
        return self._worlds[bisect_right(self._times, time_s) - 1]


@dataclass(frozen=True)
class Docket:
    protocol: Protocol
    timeline: Timeline
    cases: list[Case]


def docket(history: History, kind: type[Protocol]) -> Docket:
    known = _dockets(history)
    if kind not in known:
        known[kind] = _read(history, kind(history.scenario))
    return known[kind]


@per_history
def _dockets(history: History) -> dict[type[Protocol], Docket]:
    return {}


def _read(history: History, protocol: Protocol) -> Docket:
    timeline, end = Timeline(history, protocol), history.end
    flows: defaultdict[Flow, list[Trip]] = defaultdict(list)
    for trip in ledger(history).trips.values():
        if trip.returned_s is not None and trip.at in timeline.members:
            flows[trip.flow].append(trip)
    expiries: defaultdict[Flow, list[Span]] = defaultdict(list)
    for flow, span in protocol.refloods(history):
        expiries[flow].append(span)
    end_s = end.time if end and end.settled and not end.idle else inf
    cases = [
        case
        for flow, trips in flows.items()
        for case in _cases(trips, timeline, Spans(expiries[flow]), end_s)
    ]
    return Docket(protocol, timeline, sorted(cases, key=lambda case: case.trip.at))


def _cases(trips: list[Trip], timeline: Timeline, refloods: Spans, end_s: float) -> Iterable[Case]:
    protocol, times = timeline.protocol, [trip.time for trip in trips]
    source, group = trips[0].flow
    stirs = timeline.groups.get(group, Spans(()))
    warm_up_s = cache(lambda world: protocol.warm_up_s(world, source) if protocol.warm_ups else 0)

    def shaped_at(since_s: float, world: World) -> float:
        for _ in range(protocol.warm_ups):
            index = bisect_left(times, since_s)
            since_s = times[index] + warm_up_s(world) if index < len(times) else inf
        return since_s

    for index, trip in enumerate(trips):
        world = timeline.world_at(trip.time)
        landed_s = (trip.returned_s or trip.time) + protocol.flight_s(world)
        still_s = max(timeline.network.over_at(landed_s), stirs.over_at(landed_s))
        if still_s > trip.time or landed_s > end_s or not world.sound:
            continue
        since_s = max(still_s, refloods.over_at(landed_s))
        settled = shaped_at(since_s, world) <= trip.time
        lean = shaped_at(max(since_s, timeline.stale.over_at(landed_s)), world) <= trip.time
        alone = not index or times[index - 1] + warm_up_s(world) <= trip.time
        audience = protocol.audience(world, trip, timeline.members[trip.at] - world.down)
        yield Case(trip, world, audience, settled or alone, settled, lean)
