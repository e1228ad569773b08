"""What the protocols with a distance vector must tell their neighbours, and when."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Literal, NamedTuple

from partita.kit import Finding, History, Property, parse, per_history
from partita.kit.figures import Reading
from partita.kit.holdups import ROUNDING_S
from partita.kit.real_time import in_real_time
from partita.kit.text import name_nodes
from partita.problems import find
from partita.problems.routing.cases import Case, Docket
from partita.problems.routing.checks import judged
from partita.problems.routing.evidence import Evidence
from partita.problems.routing.overlay import overlay
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import control, ledger
from partita.problems.routing.world import World
from partita.v1.routing.distance_vector_pb2 import Vector
from partita.v1.routing.dvmrp_pb2 import TunnelSignal

FULL_UPDATE, TRIGGERED_UPDATE, EXPIRATION = 60, 5, 120
"""In the protocol's seconds."""
_CHARTS = 3


class Told(NamedTuple):
    """A Vector for one neighbour, who may be at the far end of a tunnel."""

    at: int
    time: float
    node: int
    to: int
    data: bytes


Latest = dict[tuple[int, int], Told]
"""By sender and receiver."""


@per_history
def told(history: History) -> list[Told]:
    plain = ledger(history).control.get("Vector", ())
    found = [Told(hop.at, hop.time, hop.node, to, hop.send.data) for hop in plain for to in hop.to]
    found += [
        Told(hop.at, hop.time, hop.node, wrapped.exit, wrapped.vector.SerializeToString())
        for hop, wrapped in control(history, TunnelSignal)
        if wrapped.entry == hop.node and wrapped.HasField("vector")
    ]
    return sorted(found)


def _moments(history: History, found: Docket) -> Iterator[tuple[Case, World, Latest, bool]]:
    """What had been told when each steady packet was sent, and whether any of that is new."""
    latest, untold, before = Latest(), told(history)[::-1], None
    for case in found.cases:
        news, before = case.world is not before, case.world
        while untold and untold[-1].at < case.trip.at:
            each = untold.pop()
            old, latest[each.node, each.to] = latest.get((each.node, each.to)), each
            news |= not old or old.data != each.data
        yield case, overlay(case.world).world, latest, news


def _neighbours(world: World, node: int) -> list[int]:
    return list(filter(world.is_router, world.graph[node])) if world.is_router(node) else []


class Flaw(NamedTuple):
    kind: Literal["distance", "poison"]
    finding: Finding


def _table_flaws(world: World, node: int, last: list[Told], infinity: int) -> Iterator[Flaw]:
    """Of one router's last Vector for each neighbour."""
    far = {goal: d for goal, d in world.distances(node).items() if d < infinity}
    poisoned_on: dict[int, Told] = {}
    for each in last:
        vector, link = parse(Vector, each.data), world.link_between(node, each.to)
        poisoned = set(vector.poisoned)
        said = {g: d for g, d in vector.distances.items() if d < infinity and g not in poisoned}
        told_that = f"node {node} last told node {each.to} that"
        for goal in sorted({goal for goal, _ in said.items() ^ far.items()} - poisoned):
            claim = f"at distance {said[goal]}" if goal in said else "out of reach"
            truth = f"at distance {far[goal]}" if goal in far else "out of reach"
            message = f"{told_that} node {goal} is {claim}, but it is {truth}"
            yield Flaw("distance", Finding(message, (each.at,)))
        for goal in sorted(poisoned & far.keys()):
            if link.name not in _ways(world, node, goal):
                message = f"{told_that} it reaches node {goal} by {link}, on no shortest path"
                yield Flaw("distance", Finding(message, (each.at,)))
            elif (first := poisoned_on.setdefault(goal, each)).to not in link.members:
                message = (
                    f"node {node} poisons its route to node {goal} for both node {first.to} and "
                    f"node {each.to}, but only one link leads to its next hop"
                )
                yield Flaw("poison", Finding(message, (first.at, each.at)))
    heard = {world.link_between(node, each.to).name: each for each in last}
    for goal in sorted(far.keys() - poisoned_on.keys() - {node}):
        if (ways := _ways(world, node, goal)) <= heard.keys():
            hops = name_nodes(sorted(world.parents(goal)[node]))
            message = (
                f"node {node} poisons its route to node {goal} on no link, though it leads by "
                f"{hops}"
            )
            yield Flaw("poison", Finding(message, tuple(sorted(heard[way].at for way in ways))))


def _ways(world: World, node: int, goal: int) -> set[str]:
    """The first links of the shortest paths."""
    return {world.graph[node][hop]["link"] for hop in world.parents(goal)[node]}


def _infinity(history: History) -> int:
    scenario = history.scenario
    return int(find(scenario.algorithm).derived_params(scenario)["infinity"])


@per_history
def _known_flaws(history: History) -> dict[object, list[Flaw]]:
    return {}


def _tables(kind: str, history: History, found: Docket) -> Iterator[Finding]:
    known, infinity = _known_flaws(history), _infinity(history)
    for case, world, latest, news in _moments(history, found):
        for node in world.roles if news else ():
            last = [latest[node, to] for to in _neighbours(world, node) if (node, to) in latest]
            if last and (key := (world, node, *(each.data for each in last))) not in known:
                known[key] = list(_table_flaws(world, node, last, infinity))
            for flaw in known[key] if last else ():
                if flaw.kind == kind:
                    yield Finding(
                        f"{flaw.finding.message}. The routes had had time to settle",
                        (*flaw.finding.events, case.trip.at),
                    )


def _longest_silence_s(protocol: Protocol) -> float:
    return float((FULL_UPDATE + TRIGGERED_UPDATE) * protocol.second_s + 2 * protocol.hop_s)


def _update_was_due(history: History, found: Docket) -> bool:
    if not (found.cases and told(history)):
        return False
    return found.cases[-1].trip.time - told(history)[0].time > _longest_silence_s(found.protocol)


def _silences(history: History, found: Docket) -> Iterator[Finding]:
    protocol, most_s = found.protocol, _longest_silence_s(found.protocol)
    pairs = cache(lambda world: [(n, to) for n in world.roles for to in _neighbours(world, n)])
    for case, world, latest, _ in _moments(history, found):
        trip = case.trip
        for node, to in pairs(world):
            if not (last := latest.get((node, to))):
                yield Finding(f"node {node} never sent node {to} a Vector", (trip.at,))
            elif trip.time - last.time > most_s:
                yield Finding(
                    f"node {node} had sent node {to} no Vector for {trip.time - last.time:.2f}s, "
                    f"but a full update is due every {FULL_UPDATE * protocol.second_s:g}s",
                    (last.at, trip.at),
                )


def _chatter(history: History, found: Docket) -> Iterator[Finding]:
    """On real nodes, the first of two Vectors may enter the trace late."""
    slack_s = found.protocol.hop_s if in_real_time(history) else ROUNDING_S
    least_s, latest = FULL_UPDATE / 2 * found.protocol.second_s - slack_s, Latest()
    for each in told(history):
        last, latest[each.node, each.to] = latest.get((each.node, each.to)), each
        if (
            last
            and each.time - last.time < least_s
            and found.timeline.network.over_at(each.time) < last.time
        ):
            yield Finding(
                f"node {each.node} sent node {each.to} two Vectors {each.time - last.time:.2f}s "
                "apart, though the routes had had time to settle",
                (last.at, each.at),
            )


def properties(kind: type[Protocol]) -> list[Property]:
    make = partial(judged, kind)
    steady = Evidence(
        lambda history, found: bool(found.cases and told(history)),
        "no packet was steady, or no Vector was sent",
    )
    return [
        make(
            "shortest-paths",
            "When a steady packet is sent, each router's last `Vector` for each neighbour has its "
            "true distance to every node in reach, or poisons a route that is a shortest one.",
            partial(_tables, "distance"),
            steady,
        ),
        make(
            "poisoned-reverse",
            "Those Vectors poison each route on the link to its next hop, and on no other.",
            partial(_tables, "poison"),
            steady,
        ),
        make(
            "full-updates",
            "None of them is older than 65 of the protocol's seconds and a `round_trip`.",
            _silences,
            Evidence(_update_was_due, "no packet was steady after a full update had become due"),
        ),
        make(
            "quiescence",
            "While the network is still, a neighbour's Vectors come at least 30 of those apart.",
            _chatter,
            steady,
        ),
    ]


def figures(history: History) -> Iterator[Reading]:
    """The distances to the few nodes that receded most often. In a count, their least climbs."""
    infinity, rounds = _infinity(history), defaultdict[tuple[float, int], dict[int, int]](dict)
    for each in told(history):
        vector, said = parse(Vector, each.data), rounds[each.time, each.node]
        said |= {goal: -1 for goal in vector.poisoned if goal not in said}
        said |= vector.distances.items()
    steps: defaultdict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
    goals: defaultdict[int, set[int]] = defaultdict(set)
    for (time_s, node), said in rounds.items():
        goals[node] |= said.keys()
        for goal in goals[node] - {node}:
            if (distance := min(said.get(goal, infinity), infinity)) >= 0:
                steps[goal, node].append((time_s, distance))
    rises = Counter(
        goal for (goal, _), line in steps.items() for a, b in pairwise(line) if b[1] > a[1]
    )
    shown = {goal for goal, _ in rises.most_common(_CHARTS)}
    for (goal, node), line in sorted(steps.items()):
        for point in line if goal in shown else ():
            yield Reading(f"Advertised distance to node {goal}", f"node {node}", *point)
