"""Describes who is wired to whom, and what each node is told about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Knowledge = Literal["all", "neighbours", "contact"]


@dataclass(frozen=True, slots=True)
class Link:
    """A weighted link or, if `shared`, a LAN on which one send reaches every member."""

    name: str
    members: tuple[int, ...]
    weight: int = 1
    shared: bool = False

    def __str__(self) -> str:
        return f"LAN {self.name}" if self.shared else f"link {self.name}"


@dataclass(frozen=True, slots=True)
class View:
    """All that one node knows when it boots."""

    id: int
    nodes: tuple[int, ...]
    peers: tuple[int, ...]
    incoming: tuple[int, ...]
    roles: Mapping[int, str]
    links: tuple[Link, ...]
    routes: Mapping[int, int]
    overlay: bool
    """It may send to any id that it learns, not only to its peers."""
    distances: Mapping[int, int] = field(default_factory=dict)
    """The sum of the weights along each of `routes`."""


@dataclass(frozen=True, slots=True)
class Topology:
    """The links and roles of all nodes of a cluster."""

    peers: Mapping[int, tuple[int, ...]]
    """For each node, the sorted ids that it has a link to."""
    roles: Mapping[int, str] = field(default_factory=dict)
    links: tuple[Link, ...] = ()
    routes: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    """For each node, the next hop toward each destination."""
    distances: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    landmarks: tuple[int, ...] = ()
    """Every node knows the roles of these."""

    def views(self, knows: Knowledge) -> dict[int, View]:
        everyone = tuple(sorted(self.peers))
        incoming: dict[int, list[int]] = {node: [] for node in everyone}
        attached: dict[int, list[Link]] = {node: [] for node in everyone}
        for node in everyone:
            for peer in self.peers[node]:
                incoming[peer].append(node)
        for link in self.links:
            for node in link.members:
                attached[node].append(link)

        views = {}
        for node in everyone:
            peers, known, roles = self.peers[node], everyone, self.roles
            heard = () if knows == "contact" else tuple(incoming[node])
            if knows != "all":
                known = tuple(sorted({node, *peers, *heard}))
                roles = {
                    other: roles[other] for other in (*known, *self.landmarks) if other in roles
                }
            links, routes = tuple(attached[node]), self.routes.get(node, {})
            overlay, distances = knows == "contact", self.distances.get(node, {})
            views[node] = View(node, known, peers, heard, roles, links, routes, overlay, distances)
        return views


def full_mesh(ids: Sequence[int]) -> Topology:
    ordered = tuple(sorted(ids))
    return Topology({node: ordered[:i] + ordered[i + 1 :] for i, node in enumerate(ordered)})


def led_by_first(ids: Sequence[int], first: str, others: str) -> Topology:
    """Returns a full mesh in which the first node has one role and all others another."""
    return Topology(full_mesh(ids).peers, dict.fromkeys(ids, others) | {ids[0]: first})


def first_coordinates(ids: Sequence[int]) -> Topology:
    return led_by_first(ids, "coordinator", "client")


def one_way_ring(ids: Sequence[int]) -> Topology:
    """Returns a ring in which each node sends to the next, and the last to the first."""
    return Topology({node: (ids[(i + 1) % len(ids)],) for i, node in enumerate(ids)})
