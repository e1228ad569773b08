"""The properties of distance-vector protocols: what routers tell their neighbours, and when."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import networkx

from partita.kit import Finding, History, NotJudged, Scenario, kept_if, parse, per_history
from partita.kit.figures import Reading
from partita.kit.holdups import ROUNDING_S
from partita.kit.real_time import in_real_time
from partita.kit.text import name_nodes
from partita.kit.topology import Routing
from partita.problems.routing.network import NetworkState, intact_network
from partita.problems.routing.overlay import overlay
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, read_run, rule
from partita.problems.routing.traffic import Steady
from partita.v1.routing.distance_vector_pb2 import Vector
from partita.v1.routing.dvmrp_pb2 import TunnelSignal

FULL_UPDATE, TRIGGERED_UPDATE, EXPIRATION = 60, 5, 120
"""In the protocol's seconds."""
_USUAL_INFINITY = 16
_CHARTS = 3


@lru_cache(maxsize=16)
def longest_path(network: NetworkState) -> int:
    """Returns a weight that no path exceeds, whichever links fail."""
    return int(networkx.maximum_spanning_tree(network.graph).size("weight"))


def infinity_in(scenario: Scenario) -> int:
    """Returns the distance that means "out of reach" to the nodes of a scenario."""
    longest = longest_path(intact_network(scenario, Routing(routes=False)))
    return scenario.params["infinity"] or max(_USUAL_INFINITY, longest + 1)


class _Update(NamedTuple):
    """A Vector for one neighbour, who may be at the far end of a tunnel."""

    at: int
    time: float
    node: int
    to: int
    data: bytes


_Latest = dict[tuple[int, int], _Update]
"""By sender and receiver."""


@per_history
def _updates(history: History) -> list[_Update]:
    traffic = read_run(history).traffic
    direct = [
        _Update(hop.at, hop.time, hop.node, to, hop.send.data)
        for hop in traffic.hops(Vector)
        for to in hop.to
    ]
    tunnelled = [
        _Update(hop.at, hop.time, hop.node, wrapped.exit, wrapped.vector.SerializeToString())
        for hop, wrapped in traffic.messages(TunnelSignal)
        if wrapped.entry == hop.node and wrapped.HasField("vector")
    ]
    return sorted(direct + tunnelled)


def _latest_updates(run: Run) -> Iterator[tuple[Steady, _Latest, bool]]:
    """Yields what had been told when each steady packet was sent, and whether anything is new."""
    latest: _Latest = {}
    ahead = deque(_updates(run.history))
    network = None
    for steady in run.steady:
        changed = steady.network is not network
        network = steady.network
        while ahead and ahead[0].at < steady.at:
            update = ahead.popleft()
            old = latest.get((update.node, update.to))
            latest[update.node, update.to] = update
            if not old or old.data != update.data:
                changed = True
        yield steady, latest, changed


def _neighbouring_routers(network: NetworkState, node: int) -> list[int]:
    return list(filter(network.is_router, network.graph[node])) if network.is_router(node) else []


class _Flaw(NamedTuple):
    kind: Literal["distance", "poison"]
    finding: Finding


def _flaws_of(
    network: NetworkState, node: int, last: list[_Update], infinity: int
) -> Iterator[_Flaw]:
    """Yields what is wrong in one router's last Vector for each neighbour."""
    truth = {goal: far for goal, far in network.distances(node).items() if far < infinity}
    poisoned_in: dict[int, _Update] = {}
    for update in last:
        vector, link = parse(Vector, update.data), network.link_between(node, update.to)
        poisoned = set(vector.poisoned)
        said = {goal: far for goal, far in vector.distances.items() if far < infinity}
        told_that = f"node {node} last told node {update.to} that"
        for goal in sorted({goal for goal, _ in said.items() ^ truth.items()} - poisoned):
            claim = f"at distance {said[goal]}" if goal in said else "out of reach"
            fact = f"at distance {truth[goal]}" if goal in truth else "out of reach"
            text = f"{told_that} node {goal} is {claim}, but it is {fact}"
            yield _Flaw("distance", Finding(text, (update.at,)))
        for goal in sorted(poisoned & truth.keys()):
            if link.name not in network.links_toward(node, goal):
                text = f"{told_that} it reaches node {goal} by {link}, on no shortest path"
                yield _Flaw("distance", Finding(text, (update.at,)))
            elif (first := poisoned_in.setdefault(goal, update)).to not in link.members:
                text = (
                    f"node {node} poisons its route to node {goal} for both node {first.to} and "
                    f"node {update.to}, but only one link leads to its next hop"
                )
                yield _Flaw("poison", Finding(text, (first.at, update.at)))
    by_link = {network.link_between(node, update.to).name: update for update in last}
    for goal in sorted(truth.keys() - poisoned_in.keys() - {node}):
        links = network.links_toward(node, goal)
        if links <= by_link.keys():
            hops = name_nodes(sorted(network.parents(goal)[node]))
            text = (
                f"node {node} poisons its route to node {goal} on no link, though it leads by "
                f"{hops}"
            )
            yield _Flaw("poison", Finding(text, tuple(sorted(by_link[name].at for name in links))))


@per_history
def _first_flaws(history: History) -> dict[str, Finding]:
    """Returns the first flaw of each kind in the tables that held when a steady packet was sent."""
    infinity = infinity_in(history.scenario)
    found: dict[str, Finding] = {}
    checked: set[object] = set()
    for steady, latest, changed in _latest_updates(read_run(history)):
        if not changed:
            continue
        network = overlay(steady.network).network
        for node in network.roles:
            neighbours = _neighbouring_routers(network, node)
            last = [latest[node, to] for to in neighbours if (node, to) in latest]
            table = (network, node, *(update.data for update in last))
            if not last or table in checked:
                continue
            checked.add(table)
            for kind, flaw in _flaws_of(network, node, last, infinity):
                text = f"{flaw.message}. The routes had had time to settle"
                found.setdefault(kind, Finding(text, (*flaw.events, steady.at)))
    return found


def _steady_and_told(run: Run) -> NotJudged | None:
    had_both = run.steady and _updates(run.history)
    return kept_if(had_both, "no packet was steady, or no Vector was sent")


@rule("shortest-paths", from_boot=True)
def shortest_paths(run: Run) -> Results:
    """When a steady packet is sent, each router's last `Vector` for each neighbour has its true
    distance to every node in reach, or poisons a route that is a shortest one."""
    yield _first_flaws(run.history).get("distance")
    yield _steady_and_told(run)


@rule("poisoned-reverse", from_boot=True)
def poisoned_reverse(run: Run) -> Results:
    """Those Vectors poison each route on the link to its next hop, and on no other."""
    yield _first_flaws(run.history).get("poison")
    yield _steady_and_told(run)


@rule("full-updates", from_boot=True)
def full_updates(run: Run) -> Results:
    """None of them is older than 65 of the protocol's seconds and a `round_trip`."""

    @cache
    def pairs(network: NetworkState) -> list[tuple[int, int]]:
        return [(node, to) for node in network.roles for to in _neighbouring_routers(network, node)]

    longest_s = (FULL_UPDATE + TRIGGERED_UPDATE) * run.protocol.second_s + 2 * run.protocol.hop_s
    for steady, latest, _ in _latest_updates(run):
        for node, to in pairs(overlay(steady.network).network):
            last = latest.get((node, to))
            if not last:
                yield Finding(f"node {node} never sent node {to} a Vector", (steady.at,))
            elif (age_s := steady.packet.time - last.time) > longest_s:
                yield Finding(
                    f"node {node} had sent node {to} no Vector for {age_s:.2f}s, "
                    f"but a full update is due every {FULL_UPDATE * run.protocol.second_s:g}s",
                    (last.at, steady.at),
                )
    updates = _updates(run.history)
    tested = run.steady and updates and run.steady[-1].packet.time - updates[0].time > longest_s
    yield kept_if(tested, "no packet was steady after a full update had become due")


@rule("quiescence", from_boot=True)
def quiescence(run: Run) -> Results:
    """While the network is still, a neighbour's Vectors come at least 30 of those apart."""
    # On real nodes, the first of two Vectors may enter the trace late.
    slack_s = run.protocol.hop_s if in_real_time(run.history) else ROUNDING_S
    least_s = FULL_UPDATE / 2 * run.protocol.second_s - slack_s
    latest: _Latest = {}
    for update in _updates(run.history):
        last = latest.get((update.node, update.to))
        latest[update.node, update.to] = update
        if not last or (gap_s := update.time - last.time) >= least_s:
            continue
        if run.timeline.recovering.over_at(update.time) < last.time:
            yield Finding(
                f"node {update.node} sent node {update.to} two Vectors {gap_s:.2f}s "
                "apart, though the routes had had time to settle",
                (last.at, update.at),
            )
    yield _steady_and_told(run)


PROPERTIES = (shortest_paths, poisoned_reverse, full_updates, quiescence)


def figures(history: History) -> Iterator[Reading]:
    """Charts the distances to the few nodes that receded most often, as in a count to infinity."""
    infinity = infinity_in(history.scenario)
    # By time and sender, the distance to each goal. None is a route that was only poisoned.
    rounds = defaultdict[tuple[float, int], dict[int, int | None]](dict)
    for update in _updates(history):
        vector, said = parse(Vector, update.data), rounds[update.time, update.node]
        for goal in vector.poisoned:
            said.setdefault(goal, None)
        said.update(vector.distances)
    lines = defaultdict[tuple[int, int], list[tuple[float, int]]](list)
    goals = defaultdict[int, set[int]](set)
    for (time_s, node), said in rounds.items():
        goals[node] |= said.keys()
        for goal in goals[node] - {node}:
            if (distance := said.get(goal, infinity)) is not None:
                lines[goal, node].append((time_s, min(distance, infinity)))
    rises = Counter(
        goal
        for (goal, _), line in lines.items()
        for (_, before), (_, after) in pairwise(line)
        if after > before
    )
    shown = {goal for goal, _ in rises.most_common(_CHARTS)}
    for (goal, node), line in sorted(lines.items()):
        if goal in shown:
            for time_s, far in line:
                yield Reading(f"Advertised distance to node {goal}", f"node {node}", time_s, far)
