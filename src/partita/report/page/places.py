"""Places each node of the topology view within a square from -1 to 1."""

from collections.abc import Sequence
from math import cos, sin, tau

from partita.model.shapes import Peers, Shape, columns, hops

Place = tuple[float, float]
_MOST_ON_SPRINGS = 400
_SPREADING_STEPS = 150


def places(nodes: Sequence[int], peers: Peers, shape: Shape | None) -> list[Place]:
    count, kind = len(nodes), shape.kind if shape else None
    degrees = {len(others) for others in peers.values()}
    if kind in ("ring", "mesh") or (degrees <= {1, count - 1} and len(degrees) == 1):
        return circle(count)
    if kind == "star":
        return [(0, 0), *circle(count - 1)]
    if shape and kind in ("grid", "line"):
        width = columns(shape, count) if kind == "grid" else count
        return _fitted([(index % width, index // width) for index in range(count)])
    if sum(map(len, peers.values())) == 2 * (count - 1) and _is_tree(nodes[0], peers):
        return _fitted(_tree(nodes, peers))
    if count > _MOST_ON_SPRINGS:
        return circle(count)
    import networkx

    graph = networkx.from_dict_of_lists({node: peers[node] for node in nodes})
    layout = networkx.spring_layout(graph, seed=1, iterations=200)
    start = [(float(x), float(y)) for x, y in (layout[node] for node in nodes)]
    return _fitted(_spread(nodes, peers, start))


def _spread(nodes: Sequence[int], peers: Peers, start: Sequence[Place]) -> list[Place]:
    """Evens out a spring layout, whose middle is crowded, and lays its long side flat.

    It moves each two nodes toward their distance in links, by stress majorisation.
    """
    import numpy

    reach = [hops(peers, node) for node in nodes]
    far = numpy.array([[found.get(other, len(nodes)) for other in nodes] for found in reach], float)
    far = numpy.minimum(far, far.T) ** 0.85  # Near ones get more room than far ones.
    pull = numpy.divide(1, far**2, out=numpy.zeros_like(far), where=far > 0)
    at = numpy.array([complex(*place) for place in start]) * far.max() / 2
    for _ in range(_SPREADING_STEPS):
        away = at[:, None] - at[None, :]
        wanted = at[None, :] + far * away / numpy.maximum(abs(away), 1e-9)
        at = (at + (pull * wanted).sum(axis=1) / pull.sum(axis=1)) / 2
    at -= at.mean()
    at *= numpy.exp(-0.5j * numpy.angle((at**2).sum()))
    return [(float(place.real), float(place.imag)) for place in at]


def circle(count: int) -> list[Place]:
    return [(sin(tau * index / count), -cos(tau * index / count)) for index in range(count)]


def _is_tree(root: int, peers: Peers) -> bool:
    both_ways = all(node in peers[peer] for node in peers for peer in peers[node])
    return both_ways and len(hops(peers, root)) == len(peers)


def _tree(nodes: Sequence[int], peers: Peers) -> list[Place]:
    """Lays a tree out, with each node above the middle of its leaves."""
    depth = hops(peers, nodes[0])
    children = {node: [peer for peer in peers[node] if depth[peer] > depth[node]] for node in depth}
    leaves: dict[int, int] = {}
    for node in reversed(depth):
        leaves[node] = sum(leaves[child] for child in children[node]) or 1
    left = {nodes[0]: 0}
    for node in depth:
        edge = left[node]
        for child in children[node]:
            left[child], edge = edge, edge + leaves[child]
    return [(left[node] + leaves[node] / 2, depth[node]) for node in nodes]


def _fitted(points: Sequence[Place]) -> list[Place]:
    def stretched(values: Sequence[float]) -> list[float]:
        least, most = min(values), max(values)
        return [2 * (v - least) / (most - least) - 1 if most > least else 0 for v in values]

    return list(zip(*map(stretched, zip(*points, strict=True)), strict=True))
