"""Who has which role, whom each node knows at boot, and who comes late."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt

from partita.kit import Model, Scenario
from partita.kit.topology import Peers, Shape, Topology, views
from partita.problems.file_sharing.settings import settings_of

_LONGEST_PLAIN_RING = 8


def last_quarter(nodes: tuple[int, ...]) -> tuple[int, ...]:
    return nodes[len(nodes) - len(nodes) // 4 :]


def around_an_index(ids: Sequence[int]) -> Topology:
    index, *others = ids
    roles = {index: "index"} | dict.fromkeys(others, "peer")
    return Topology({index: ()} | dict.fromkeys(others, (index,)), roles)


def two_tiers(ids: Sequence[int]) -> Topology:
    """Returns a ring of the first ids, with shortcuts if it is long, and the rest as its leaves."""
    count = max(min(len(ids) // 2, 4), isqrt(len(ids)))
    supers, leaves = tuple(ids[:count]), ids[count:]
    steps = [1, isqrt(count)] if count > _LONGEST_PLAIN_RING else [1]
    edges = [(node, supers[(i + step) % count]) for i, node in enumerate(supers) for step in steps]
    backbone = Shape("edges", edges=tuple(edges)).peers(supers)
    contacts = {leaf: (supers[i % count],) for i, leaf in enumerate(leaves)}
    roles = dict.fromkeys(supers, "super-peer") | dict.fromkeys(leaves, "leaf")
    return Topology({**backbone, **contacts}, roles)


@dataclass(frozen=True)
class Layout:
    """The topology and the latecomers of one scenario."""

    peers: Peers
    """At boot."""
    roles: Mapping[int, str]
    latecomers: tuple[int, ...]


def layout_of(scenario: Scenario) -> Layout:
    return _layout(settings_of(scenario).model, scenario.nodes, scenario.topology)


@lru_cache(maxsize=8)
def _layout(model: Model, nodes: tuple[int, ...], shape: Shape | None) -> Layout:
    seen = views(model, nodes, shape)
    return Layout(
        {node: view.peers for node, view in seen.items()},
        {node: view.roles.get(node, "") for node, view in seen.items()},
        model.latecomers(nodes),
    )
