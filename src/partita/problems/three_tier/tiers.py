"""Which node is in which tier."""

from collections.abc import Sequence
from typing import NamedTuple

from partita.kit.topology import Topology

_LOAD_PREFIX = "load"


class Tiers(NamedTuple):
    interface: tuple[int, ...]
    processing: tuple[int, ...]
    data: tuple[int, ...]


def tiers_of(ids: Sequence[int]) -> Tiers:
    """A third each, in order. The processing tier gets the first node left over."""
    front, back = len(ids) // 3, len(ids) - (len(ids) + 1) // 3
    return Tiers(tuple(ids[:front]), tuple(ids[front:back]), tuple(ids[back:]))


def topology(ids: Sequence[int]) -> Topology:
    tiers = tiers_of(ids)
    outer, middle = tuple(sorted(tiers.interface + tiers.data)), tuple(sorted(tiers.processing))
    return Topology(
        dict.fromkeys(outer, middle) | dict.fromkeys(middle, outer),
        {node: role for role, nodes in tiers._asdict().items() for node in nodes},
    )


def url_at(server: int, page: str) -> str:
    return f"doc://{server}/{page}"


def page_name(number: int, first_number: int) -> str:
    """Each load has pages of its own, since the data nodes still have those of earlier ones."""
    return f"p{number}" if first_number == 1 else f"{_LOAD_PREFIX}{first_number}-p{number}"


def is_of_a_load(url: str) -> bool:
    return url.rpartition("/")[2].startswith(_LOAD_PREFIX)


def host_of(url: str) -> str:
    return url.removeprefix("doc://").partition("/")[0]
