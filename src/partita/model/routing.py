"""Treats a graph as a network of routers and hosts, and computes its unicast routes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import combinations, permutations

from partita.model.shapes import Shape
from partita.model.topology import Link, Topology

HOST = "host"
"""The role of a node that forwards nothing."""
ROUTER = "router"
UNICAST = "unicast"
"""The role of a router that knows nothing of multicast."""
LANDMARKS = ("rendezvous", "core")
"""The kinds of which a network has one router, whose id every node knows."""
SPECIAL = (*LANDMARKS, UNICAST)
Table = dict[int, dict[int, int]]


@dataclass(frozen=True, slots=True)
class Routing:
    """What the nodes of a network are told, beyond their links."""

    routes: bool = True
    """Every node is given unicast routes. A unicast-only router always is, and the two ends of a
    tunnel always have one to each other."""
    special: tuple[str, ...] = ()
    """Those of `SPECIAL` that are roles here. A router of another kind is an ordinary one."""

    def tables(
        self, pairs: Iterable[tuple[int, int, int]], roles: Mapping[int, str]
    ) -> tuple[Table, Table]:
        """Returns the next hops and the distances that each node is given, if it is given any."""
        if self.routes:
            return unicast_tables(pairs)
        if UNICAST not in roles.values():
            return {}, {}
        routes, distances = unicast_tables(pairs := list(pairs))
        given = {node: list(routes[node]) for node in routes if roles[node] == UNICAST}
        for near, far in _tunnels(pairs, roles, distances):
            given.setdefault(near, []).append(far)
        return (
            {node: {goal: routes[node][goal] for goal in given[node]} for node in given},
            {node: {goal: distances[node][goal] for goal in given[node]} for node in given},
        )

    def roles(self, shape: Shape, ids: tuple[int, ...]) -> dict[int, str]:
        """Returns each node's role.

        A landmark that the graph does not name is its first ordinary router.
        """
        shape = shape.spelt_out(ids)
        roles = dict.fromkeys(ids, ROUTER) | dict.fromkeys(shape.hosts, HOST)
        roles |= {node: kind for kind, node in shape.marks if kind in self.special}
        for kind in self.special:
            if kind in LANDMARKS and kind not in roles.values():
                roles[next(node for node in ids if roles[node] == ROUTER)] = kind
        return roles

    def topology(self, shape: Shape, ids: tuple[int, ...]) -> Topology:
        roles, links = self.roles(shape, ids), shape.links(ids)
        routes, distances = self.tables(weighted_pairs(links), roles)
        return Topology(
            shape.peers(ids),
            roles,
            links,
            routes,
            distances,
            tuple(node for node in ids if roles[node] in LANDMARKS),
        )


def weighted_pairs(links: Iterable[Link]) -> list[tuple[int, int, int]]:
    return [(a, b, link.weight) for link in links for a, b in combinations(link.members, 2)]


def unicast_tables(pairs: Iterable[tuple[int, int, int]]) -> tuple[Table, Table]:
    """Returns each node's next hop and distance to every other node that it can reach.

    Of next hops that are equally good, the lowest id is taken.
    """
    around: dict[int, list[tuple[int, int]]] = {}
    for a, b, weight in pairs:
        around.setdefault(a, []).append((b, weight))
        around.setdefault(b, []).append((a, weight))
    routes: Table = {node: {} for node in around}
    distances: Table = {node: {} for node in around}
    for goal in sorted(around):
        done, waiting = set(), [(0, goal, goal)]
        while waiting:
            distance, hop, node = heappop(waiting)
            if node in done:
                continue
            done.add(node)
            if node != goal:
                routes[node][goal], distances[node][goal] = hop, distance
            for other, weight in around[node]:
                if other not in done:
                    heappush(waiting, (distance + weight, node, other))
    return routes, distances


def _tunnels(
    pairs: Iterable[tuple[int, int, int]], roles: Mapping[int, str], far: Table
) -> list[tuple[int, int]]:
    """Returns the tunnels between multicast routers, each listed from both ends.

    Two that are not neighbours have one if every shortest path between them leads through
    unicast-only routers alone.
    """
    adjacent = {pair for a, b, _ in pairs for pair in ((a, b), (b, a))}
    able = {node for node in far if roles[node] not in (HOST, UNICAST)}
    ends = sorted({a for a, b in adjacent if a in able and roles[b] == UNICAST})
    return [
        (a, b)
        for a, b in permutations(ends, 2)
        if b in far[a]
        and (a, b) not in adjacent
        and all(far[a][via] + far[via][b] > far[a][b] for via in far[a].keys() & (able - {b}))
    ]


def flaw(shape: Shape, ids: tuple[int, ...]) -> str | None:
    """Returns why the graph is not a valid network of routers and hosts, or None if it is one."""
    shape = shape.spelt_out(ids)
    links, hosts = shape.links(ids), set(shape.hosts)
    between: dict[tuple[int, int], Link] = {}
    for link in links:
        if hosts.issuperset(link.members):
            return f"{link} has only hosts, but it needs a router."
        for a, b in permutations(link.members, 2):
            if (other := between.setdefault((a, b), link)) is not link:
                return (
                    f"nodes {a} and {b} share both {other} and {link}. A node tells "
                    "links apart by the sender, so two nodes share at most one."
                )
    attached = Counter(node for link in links for node in link.members)
    for host in shape.hosts:
        if attached[host] != 1:
            return f"host {host} is on {attached[host]} links, but a host is on exactly one."
    return _misplaced(shape, ids)


def _misplaced(shape: Shape, ids: tuple[int, ...]) -> str | None:
    plain = {node for kind, node in shape.marks if kind == UNICAST}
    for kind, node in shape.marks:
        if node in shape.hosts:
            return f"node {node} is a host, but `{kind}` names a router."
        if kind != UNICAST and node in plain:
            return f"node {node} is unicast-only, so it cannot be the {kind}."
    if plain.union(shape.hosts).issuperset(ids):
        return "the network needs a router that is not unicast-only."
    return None
