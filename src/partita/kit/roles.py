"""Gives nodes roles, such as server or client, by their place in the scenario."""

from collections.abc import Mapping, Sequence
from itertools import chain, cycle

from partita.model.topology import Topology


def assign_roles(ids: Sequence[int], first: Sequence[str], then: Sequence[str]) -> dict[int, str]:
    """Gives the nodes the roles in `first`, and after them those in `then`, over and over."""
    return dict(zip(ids, chain(first, cycle(then)), strict=False))


def with_role(roles: Mapping[int, str], role: str) -> list[int]:
    """Returns the nodes that have this role."""
    return [node for node, own in roles.items() if own == role]


def star(ids: Sequence[int], centre: str, others: str) -> Topology:
    """Links the first node to each of the others, and gives the two sides these roles."""
    first, *rest = ids
    peers = {first: tuple(sorted(rest)), **dict.fromkeys(rest, (first,))}
    return Topology(peers, assign_roles(ids, [centre], [others]))
