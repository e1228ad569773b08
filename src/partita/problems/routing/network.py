"""The network of routers, hosts and links, as it stands between two faults."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import networkx

from partita.kit import Fault, History, Scenario
from partita.kit.topology import HOST, LANDMARKS, Link, Routing, Shape
from partita.kit.trace import NODE_MOVES, Inject, Lift


def links_of(scenario: Scenario) -> tuple[Link, ...]:
    return (scenario.topology or Shape("mesh")).links(scenario.nodes)


def links_by_name(scenario: Scenario) -> dict[str, Link]:
    return {link.name: link for link in links_of(scenario)}


def link_names(scenario: Scenario) -> dict[tuple[int, int], str]:
    """Returns the name of the link from each node to each of its neighbours."""
    return {
        (a, b): link.name for link in links_of(scenario) for a, b in permutations(link.members, 2)
    }


def longest_hop_s(scenario: Scenario) -> float:
    """Returns the longest that a message takes over one link."""
    return float(max(scenario.params["round_trip"] / 2, scenario.longest_delay_s))


class _ShortestPaths(NamedTuple):
    parents: dict[int, list[int]]
    distances: dict[int, float]


class NetworkState:
    """The links that work, and the shortest paths over them.

    Routing uses a link only while both of its directions work, and both of its ends run.
    """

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
        self.consistent = True
        """Whether on no LAN two nodes hear a third but not each other."""
        self._link_names: dict[tuple[int, int], str] = {}
        self._trees: dict[int, _ShortestPaths] = {}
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
                self._link_names[a, b] = self._link_names[b, a] = link.name
                heard[a].add(b)
                heard[b].add(a)
        for node, members in heard.items():
            if len(members) == len(link.members):
                self.links[node][link.name] = link
            elif len(members) > 1:
                self.links[node][link.name] = Link(
                    link.name, tuple(sorted(members)), link.weight, link.shared
                )
                if any(heard[other] != members for other in members):
                    self.consistent = False

    def is_router(self, node: int) -> bool:
        return self.roles[node] != HOST

    def routers_on(self, link: Link) -> list[int]:
        return list(filter(self.is_router, link.members))

    def with_role(self, role: str) -> list[int]:
        return [node for node, its in self.roles.items() if its == role]

    @cached_property
    def root(self) -> int:
        """The core or the rendezvous point, for a protocol that has one."""
        return next(node for node, role in self.roles.items() if role in LANDMARKS)

    def reaches_root(self, node: int) -> bool:
        return node in self.distances(self.root)

    def link_between(self, node: int, other: int) -> Link:
        return self.links[node][self._link_names[node, other]]

    def distances(self, root: int) -> dict[int, float]:
        """Returns the distance from `root` to each node that it can reach."""
        return self._tree(root).distances

    def parents(self, root: int) -> dict[int, list[int]]:
        """Returns each node's next hops toward `root`. Its own routes take the lowest."""
        return self._tree(root).parents

    def links_toward(self, node: int, goal: int) -> set[str]:
        """Returns the names of the first links of the shortest paths from a node to `goal`."""
        return {self._link_names[node, parent] for parent in self.parents(goal)[node]}

    def _tree(self, root: int) -> _ShortestPaths:
        if root not in self._trees:
            self._trees[root] = _ShortestPaths(
                *networkx.dijkstra_predecessor_and_distance(self.graph, root)
            )
        return self._trees[root]

    def path_costs(
        self,
        root: int,
        cost: Callable[[Link], float] = lambda link: 1,
        pick: Callable[[Iterable[float]], float] = max,
    ) -> dict[int, float]:
        """Returns the cost of each node's shortest path from `root`. `pick` chooses among ties."""
        parents, distances = self._tree(root)
        total = {root: 0.0}
        for node in sorted(distances, key=distances.__getitem__)[1:]:
            total[node] = pick(
                total[up] + cost(self.link_between(up, node)) for up in parents[node]
            )
        return total

    def is_transit_lan(self, link: Link) -> bool:
        """Returns True for a LAN with several routers."""
        return link.shared and len(self.routers_on(link)) > 1

    @cached_property
    def transit_lans(self) -> int:
        links = {link for own in self.links.values() for link in own.values()}
        return sum(map(self.is_transit_lan, links))

    @cached_property
    def depth(self) -> int:
        """A number of links that no shortest path exceeds."""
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


_cached_state = lru_cache(maxsize=16)(NetworkState)


class Outages:
    """Follows a run's faults, and gives the network that they leave."""

    def __init__(self, scenario: Scenario, routing: Routing) -> None:
        self._whole = routing, scenario.topology or Shape("mesh"), scenario.nodes
        self.cuts: list[Fault] = []
        self._down: set[int] = set()

    @property
    def network(self) -> NetworkState:
        return _cached_state(*self._whole, tuple(self.cuts), frozenset(self._down))

    def apply(self, fault: Fault) -> bool:
        """Notes a fault, and returns True if routing must answer it."""
        if fault.node is not None and fault.kind in NODE_MOVES:
            if fault.mends:
                self._down.discard(fault.node)
            else:
                self._down.add(fault.node)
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
        """Notes that a fault's time has run out, and returns True if it still held."""
        if fault not in self.cuts:
            return False
        self.cuts.remove(fault)
        return True


def intact_network(scenario: Scenario, routing: Routing) -> NetworkState:
    """Returns the network before any fault."""
    return Outages(scenario, routing).network


class NetworkChange(NamedTuple):
    """From this event on, the network is in this state."""

    at: int
    time: float
    network: NetworkState


def network_changes(history: History, routing: Routing) -> list[NetworkChange]:
    """Returns each fault, or end of a fault, that routing must answer."""
    outages = Outages(history.scenario, routing)
    changes = []
    for at, event in history.merged(Inject, Lift):
        began = isinstance(event, Inject) and outages.apply(event.fault)
        ended = isinstance(event, Lift) and outages.lift(event.fault)
        if began or ended:
            changes.append(NetworkChange(at, event.time, outages.network))
    return changes
