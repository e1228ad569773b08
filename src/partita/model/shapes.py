"""Builds the graphs that a scenario can ask for.

Nodes take their places in the order of their list.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, pairwise
from math import ceil, sqrt
from typing import Literal

from partita.model.campus import Campus
from partita.model.choices import Stream
from partita.model.topology import Link

ShapeKind = Literal[
    "mesh", "ring", "line", "star", "tree", "grid", "random", "campus", "lan", "edges"
]
Edge = tuple[int, int]
Peers = Mapping[int, tuple[int, ...]]
"""For each node, the sorted ids that it has a link to."""


@dataclass(frozen=True, slots=True)
class Shape:
    """A kind of graph with its settings, which becomes a graph once it is given node ids."""

    kind: ShapeKind
    directed: bool = False
    """Each edge is a link in one direction only."""
    seed: int = 0
    """The seed of a random graph or a campus."""
    width: int | None = None
    """A grid's columns, or how many children a tree's nodes have."""
    edges: tuple[Edge, ...] = ()
    weights: tuple[tuple[int, int, int], ...] = ()
    """The ends, lower id first, and the weight of each edge that weighs more than 1."""
    lans: tuple[Link, ...] = ()
    hosts: tuple[int, ...] = ()
    """All other nodes are routers."""
    marks: tuple[tuple[str, int], ...] = ()
    """The routers of special kinds, each after its kind."""

    @property
    def is_network(self) -> bool:
        """Whether it has more than nodes and edges: weights, LANs, hosts or special routers."""
        extras = self.weights or self.lans or self.hosts or self.marks
        return bool(extras) or self.kind in ("campus", "lan")

    def __str__(self) -> str:
        if self.is_network and self.kind in ("edges", "lan"):
            return "LAN" if self.kind == "lan" else "network"
        names = {"mesh": "full mesh", "random": "random graph", "edges": "graph"}
        name = names.get(self.kind, self.kind)
        return f"one-way {name}" if self.directed else name

    def peers(self, ids: tuple[int, ...]) -> Peers:
        return _peers(self, ids)

    def spelt_out(self, ids: tuple[int, ...]) -> "Shape":
        """Returns the same graph, with every edge, LAN and host listed."""
        return self if self.kind == "edges" else _spelt_out(self, ids)

    def links(self, ids: tuple[int, ...]) -> tuple[Link, ...]:
        """Returns the links of an undirected graph. An edge is named by its ends, like `1-2`."""
        shape = self.spelt_out(ids)
        weights = {(a, b): weight for a, b, weight in shape.weights}
        ends = sorted({(min(edge), max(edge)) for edge in shape.edges})
        return (*(Link(f"{a}-{b}", (a, b), weights.get((a, b), 1)) for a, b in ends), *shape.lans)

    def renamed(self, ids: Mapping[int, int]) -> "Shape":
        """Returns the same graph with other ids. A node that `ids` lacks goes, with its edges."""

        def left(nodes: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(sorted(ids[node] for node in nodes if node in ids))

        lans = (replace(lan, members=left(lan.members)) for lan in self.lans)
        return replace(
            self,
            edges=tuple((ids[a], ids[b]) for a, b in self.edges if a in ids and b in ids),
            weights=heavy((ids[a], ids[b], w) for a, b, w in self.weights if a in ids and b in ids),
            lans=tuple(lan for lan in lans if len(lan.members) > 1),
            hosts=left(self.hosts),
            marks=tuple(sorted((kind, ids[node]) for kind, node in self.marks if node in ids)),
        )

    def thinner(self, ids: tuple[int, ...]) -> Iterator["Shape"]:
        """Yields each graph that has one edge fewer, one member of a LAN fewer, or no weights."""
        shape = self.spelt_out(ids)
        for gone in shape.edges:
            same = {gone} if self.directed else {gone, gone[::-1]}
            edges = tuple(edge for edge in shape.edges if edge not in same)
            weights = tuple(each for each in shape.weights if each[:2] not in same)
            yield replace(shape, edges=edges, weights=weights)
        for index, lan in enumerate(shape.lans):
            for members in combinations(lan.members, len(lan.members) - 1):
                rest = [replace(lan, members=members)] if len(members) > 1 else []
                yield replace(shape, lans=(*shape.lans[:index], *rest, *shape.lans[index + 1 :]))
        light = tuple(replace(lan, weight=1) for lan in shape.lans)
        if shape.weights or light != shape.lans:
            yield replace(shape, weights=(), lans=light)


STRONGLY_CONNECTED = (
    Shape("ring"),
    Shape("line"),
    Shape("ring", directed=True),
    Shape("random", directed=True),
    Shape("random"),
    Shape("star"),
    Shape("tree"),
    Shape("grid"),
    Shape("mesh"),
)
"""For `Model.shapes`, where all that counts is a path from every node to every other."""


@lru_cache(maxsize=16)
def _peers(shape: Shape, ids: tuple[int, ...]) -> Peers:
    peers: dict[int, set[int]] = {node: set() for node in ids}
    for a, b in _edges(shape, ids):
        peers[a].add(b)
        if not shape.directed:
            peers[b].add(a)
    return {node: tuple(sorted(others - {node})) for node, others in peers.items()}


def _edges(shape: Shape, ids: Sequence[int]) -> Iterator[Edge]:
    rest = list(enumerate(ids))[1:]
    match shape.kind:
        case "mesh":
            yield from combinations(ids, 2)
        case "ring":
            yield from pairwise([*ids, ids[0]])
        case "line":
            yield from pairwise(ids)
        case "star":
            yield from ((ids[0], node) for _, node in rest)
        case "tree":
            yield from ((ids[(i - 1) // (shape.width or 2)], node) for i, node in rest)
        case "grid":
            width = columns(shape, len(ids))
            yield from ((ids[i - 1], node) for i, node in rest if i % width)
            yield from ((ids[i - width], node) for i, node in rest if i >= width)
        case "random":
            yield from _random(Stream(f"graph {shape.seed}"), ids, directed=shape.directed)
        case "campus" | "lan":
            yield from _edges(shape.spelt_out(tuple(ids)), ids)
        case "edges":
            yield from shape.edges
            yield from (pair for lan in shape.lans for pair in combinations(lan.members, 2))


@lru_cache(maxsize=16)
def _spelt_out(shape: Shape, ids: tuple[int, ...]) -> Shape:
    if shape.kind == "lan":
        lans = (Link(lan_name(0), tuple(sorted(ids)), shared=True),) if len(ids) > 1 else ()
        hosts = tuple(sorted(ids[ceil(len(ids) / 3) :]))
        return Shape("edges", lans=lans, hosts=hosts, marks=shape.marks)
    if shape.kind == "campus":
        campus = Campus(Stream(f"campus {shape.seed}"), ids)
        named = {lan_name(index): lan for index, lan in enumerate(campus.lans)}
        return Shape(
            "edges",
            edges=tuple((a, b) for a, b, _ in campus.links),
            weights=heavy(campus.links),
            lans=tuple(Link(n, tuple(sorted(m)), w, True) for n, (m, w) in sorted(named.items())),
            hosts=tuple(sorted(campus.hosts)),
            marks=shape.marks,
        )
    peers = shape.peers(ids)
    edges = [(a, b) for a in sorted(ids) for b in peers[a] if shape.directed or a < b]
    return Shape("edges", shape.directed, edges=tuple(edges), marks=shape.marks)


def heavy(edges: Iterable[tuple[int, int, int]]) -> tuple[tuple[int, int, int], ...]:
    """Returns the edges that weigh more than 1, in the form of `Shape.weights`."""
    return tuple(sorted({(min(a, b), max(a, b), weight) for a, b, weight in edges if weight > 1}))


def lan_name(index: int) -> str:
    """Returns the name of the LAN with that index: a to z, then a1 and so on."""
    lap, letter = divmod(index, 26)
    return f"{chr(ord('a') + letter)}{lap or ''}"


def columns(grid: Shape, nodes: int) -> int:
    return grid.width or ceil(sqrt(nodes))


def _random(choices: Stream, ids: Sequence[int], *, directed: bool) -> Iterator[Edge]:
    """Yields the edges of a connected random graph.

    Each node joins those before it, and then some more edges are added.
    """
    order, joined = choices.shuffled(ids), 1
    while joined < len(order):
        new = order[joined : joined + (choices.between(1, 4) if directed else 1)]
        first, last = order[choices.below(joined)], order[choices.below(joined)]
        yield from pairwise([first, *new, last] if directed else [first, *new])
        joined += len(new)
    for _ in range(choices.between(1, len(ids) // 2 + 1)):
        yield choices.pick(ids), choices.pick(ids)


def hops(peers: Peers, source: int) -> dict[int, int]:
    """Returns how many links it takes to each node that `source` can reach."""
    found, waiting = {source: 0}, deque([source])
    while waiting and len(found) < len(peers):
        node = waiting.popleft()
        for peer in peers[node]:
            if peer not in found:
                found[peer] = found[node] + 1
                waiting.append(peer)
    return found


@lru_cache(maxsize=16)
def diameter(shape: Shape, ids: tuple[int, ...]) -> int:
    """Returns the most links that the shortest path from one node to another takes."""
    peers = shape.peers(ids)
    return max(max(hops(peers, node).values()) for node in ids)


def no_way(peers: Peers) -> Edge | None:
    """Returns a node and another that it cannot reach, or None if there is no such pair."""
    first = next(iter(peers))
    backwards: dict[int, list[int]] = {node: [] for node in peers}
    for node, others in peers.items():
        for other in others:
            backwards[other].append(node)
    if lost := peers.keys() - hops(peers, first).keys():
        return first, min(lost)
    if lost := peers.keys() - hops({n: tuple(o) for n, o in backwards.items()}, first).keys():
        return min(lost), first
    return None
