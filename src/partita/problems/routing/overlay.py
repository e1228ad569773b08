"""The network as its multicast routers see it: no unicast-only router, and tunnels for links."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from partita.kit.topology import HOST, UNICAST, Link, Routing, Shape, Table
from partita.problems.routing.network import NetworkState


class Overlay(NamedTuple):
    """A network of multicast nodes, laid over a real one."""

    network: NetworkState
    stretch: int
    """The most real links that one of its links takes."""


def tunnel_name(a: int, b: int) -> str:
    return f"{min(a, b)}-{max(a, b)} (a tunnel)"


@lru_cache(maxsize=16)
def overlay(real: NetworkState) -> Overlay:
    """Returns the overlay of a network. Without unicast-only routers, that is the same."""
    unicast_only = set(real.with_role(UNICAST))
    if not unicast_only:
        return Overlay(real, 1)
    nodes = tuple(node for node in real.roles if node not in unicast_only)
    wires = dict.fromkeys(
        replace(link, members=tuple(each for each in link.members if each not in unicast_only))
        for node in nodes
        for link in real.links[node].values()
    )
    routes, distances = Routing(routes=False).tables(real.graph.edges(data="weight"), real.roles)
    ends = [(a, b) for a in nodes for b in routes.get(a, ())]
    tunnels = [Link(tunnel_name(a, b), (a, b), distances[a][b]) for a, b in ends if a < b]
    shape = Shape("edges", lans=(*wires, *tunnels), hosts=tuple(real.with_role(HOST)))
    stretch = max((_count_links(routes, a, b) for a, b in ends), default=1)
    return Overlay(NetworkState(Routing(), shape, nodes, (), real.down), stretch)


def _count_links(routes: Table, node: int, end: int) -> int:
    links = 0
    while node != end:
        node = routes[node][end]
        links += 1
    return links
