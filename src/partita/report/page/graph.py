"""Lays out the fixed part of the topology view. Its spots are the nodes by lane, then the LANs."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

from partita.engine.figures import Edge
from partita.model.shapes import Shape
from partita.model.topology import View
from partita.report.page.places import circle, places
from partita.report.text import printable

_MOST_EDGES = 3_000
_MOST_MESH_EDGES = 150


class Graph:
    def __init__(self, nodes: Sequence[int], layout: Mapping[int, View], shape: Shape | None):
        links = {link.name: link for view in layout.values() for link in view.links}
        lans = [link for link in links.values() if link.shared]
        names: list[int | str] = [*nodes, *(lan.name for lan in lans)]
        self.spots = spots = {name: spot for spot, name in enumerate(names)}
        peers = {spots[node]: {spots[peer] for peer in layout[node].peers} for node in nodes}
        for lan in lans:
            peers[spots[lan.name]] = members = {spots[node] for node in lan.members}
            for member in members:
                peers[member] = peers[member] - members | {spots[lan.name]}
        edges = [(spot, other) for spot, others in peers.items() for other in sorted(others)]
        mesh = len(edges) == len(spots) * (len(spots) - 1)
        # An overlay's links come and go, so its problem draws them.
        overlay = any(view.overlay for view in layout.values())
        if overlay and not shape:
            by_id = dict(zip(sorted(nodes), circle(len(nodes)), strict=True))
            where = [by_id[node] for node in nodes]
        else:
            sorted_peers = {spot: tuple(sorted(others)) for spot, others in peers.items()}
            where = places(range(len(spots)), sorted_peers, None if lans else shape)
        shown = not overlay and len(edges) <= (_MOST_MESH_EDGES if mesh else _MOST_EDGES)
        self.data: dict[str, Any] = {
            "places": [[round(v, 3) for v in xy] for xy in where],
            "edges": edges if shown else [],
            "lans": [
                (printable(lan.name), [spots[n] for n in lan.members], lan.weight) for lan in lans
            ],
            "weights": [
                (a, b, f"{link.weight:g}")
                for link in links.values()
                if not link.shared and link.weight != 1
                for a, b in permutations(spots[node] for node in link.members)
                if a < b
            ],
        }

    def ends(self, edge: Edge) -> list[int]:
        """Returns the spots that an edge leads from and to, or none if the graph lacks one."""
        names = (edge.lan, edge.to) if edge.onward else (edge.node, edge.lan or edge.to)
        return [self.spots[name] for name in names] if self.spots.keys() >= {*names} else []
