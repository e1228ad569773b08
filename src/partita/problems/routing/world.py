"""The network as it stands between two faults."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import combinations

import networkx

from partita.kit import Fault, Scenario
from partita.kit.topology import HOST, Link, Routing, Shape
from partita.kit.trace import NODE_MOVES


class World:
    """Routing uses a link only while both of its directions work, and both of its ends run."""

    def __init__(
        self,
        routing: Routing,
        shape: Shape,
        nodes: tuple[int, ...],
        cuts: tuple[Fault, ...],
        down: frozenset[int],
    ) -> None:
        self.roles, self.down = routing.roles(shape, nodes), down
        self.graph: networkx.Graph[int] = networkx.Graph()
        """An edge for each two nodes that hear each other, with their `link` and its `weight`."""
        self.graph.add_nodes_from(nodes)
        self.links: dict[int, dict[str, Link]] = {node: {} for node in nodes}
        """Each node's working links by name. A LAN has only the members that the node hears."""
        self.lost: dict[int, list[int]] = {node: [] for node in nodes}
        """The neighbours that each node does not hear."""
        self.sound = True
        """On no LAN do two nodes hear a third but not each other."""
        self._trees: dict[int, tuple[dict[int, list[int]], dict[int, float]]] = {}
        for link in shape.links(nodes):
            self._add(link, cuts)

    def _add(self, link: Link, cuts: tuple[Fault, ...]) -> None:
        heard = {node: {node} for node in link.members}
        for a, b in combinations(link.members, 2):
            if self.down & {a, b} or any(cut.covers(a, b) or cut.covers(b, a) for cut in cuts):
                self.lost[a].append(b)
                self.lost[b].append(a)
            else:
                self.graph.add_edge(a, b, weight=link.weight, link=link.name)
                heard[a].add(b)
                heard[b].add(a)
        for node, members in heard.items():
            if len(members) == len(link.members):
                self.links[node][link.name] = link
            elif len(members) > 1:
                self.links[node][link.name] = Link(
                    link.name, tuple(sorted(members)), link.weight, link.shared
                )
                self.sound &= all(heard[other] == members for other in members)

    def is_router(self, node: int) -> bool:
        return self.roles[node] != HOST

    def routers_on(self, link: Link) -> list[int]:
        return list(filter(self.is_router, link.members))

    def with_role(self, role: str) -> list[int]:
        return [node for node, its in self.roles.items() if its == role]

    def link_between(self, node: int, other: int) -> Link:
        return self.links[node][self.graph[node][other]["link"]]

    def distances(self, root: int) -> dict[int, float]:
        """To each node that it can reach."""
        return self._tree(root)[1]

    def parents(self, root: int) -> dict[int, list[int]]:
        """Each node's neighbours on a shortest path to `root`. Given routes take the lowest."""
        return self._tree(root)[0]

    def _tree(self, root: int) -> tuple[dict[int, list[int]], dict[int, float]]:
        if root not in self._trees:
            self._trees[root] = networkx.dijkstra_predecessor_and_distance(self.graph, root)
        return self._trees[root]

    def along(
        self,
        root: int,
        cost: Callable[[Link], float] = lambda link: 1,
        pick: Callable[[Iterable[float]], float] = max,
    ) -> dict[int, float]:
        """For each node, what its links cost on the dearest of the shortest paths from `root`."""
        far, parents, total = self.distances(root), self.parents(root), {root: 0.0}
        for node in sorted(far, key=far.__getitem__)[1:]:
            total[node] = pick(
                total[up] + cost(self.link_between(up, node)) for up in parents[node]
            )
        return total

    def is_contested(self, link: Link) -> bool:
        """It is a LAN with several routers."""
        return link.shared and len(self.routers_on(link)) > 1

    @cached_property
    def contested_lans(self) -> int:
        links = {link for own in self.links.values() for link in own.values()}
        return sum(map(self.is_contested, links))

    @cached_property
    def depth(self) -> int:
        """No shortest path has more links than this."""
        most = 0
        for part in networkx.connected_components(self.graph):
            # A node in the middle of a long path is near to all, which makes the bound tight.
            start = self.distances(min(part))
            end = self.distances(max(start, key=start.__getitem__))
            other_end = self.distances(max(end, key=end.__getitem__))
            middle = self.distances(min(part, key=lambda node: max(end[node], other_end[node])))
            weights = (link.weight for node in part for link in self.links[node].values())
            routers = sum(map(self.is_router, part))
            longest = routers - 1 + min(2, len(part) - routers)
            most = max(most, min(longest, int(2 * max(middle.values()) // min(weights, default=1))))
        return most


_world = lru_cache(maxsize=16)(World)


class Outages:
    """Follows a run's faults, and gives the world that they leave."""

    def __init__(self, scenario: Scenario, routing: Routing) -> None:
        self._whole = routing, scenario.topology or Shape("mesh"), scenario.nodes
        self.cuts: list[Fault] = []
        self._down: set[int] = set()

    @property
    def world(self) -> World:
        return _world(*self._whole, tuple(self.cuts), frozenset(self._down))

    def apply(self, fault: Fault) -> bool:
        """Says whether it is a fault that routing must answer."""
        if fault.node is not None and fault.kind in NODE_MOVES:
            (self._down.discard if fault.mends else self._down.add)(fault.node)
        elif fault.kind == "heal" and self.cuts:
            self.cuts = []
        elif fault.kind == "partition":
            self.cuts = [*(cut for cut in self.cuts if cut.kind != "partition"), fault]
        elif fault.kind == "cut":
            self.cuts.append(fault)
        else:
            return False
        return True

    def lift(self, fault: Fault) -> bool:
        """The same, for a fault whose time has run out."""
        if held := fault in self.cuts:
            self.cuts.remove(fault)
        return held
