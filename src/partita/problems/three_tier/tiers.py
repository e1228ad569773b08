"""The tier of each node, and the URLs of documents on the data nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from partita.kit.topology import Topology

_LOAD_PREFIX = "load"


class Tiers(NamedTuple):
    interface: tuple[int, ...]
    processing: tuple[int, ...]
    data: tuple[int, ...]


def tiers_of(ids: Sequence[int]) -> Tiers:
    """Gives each tier a third of the nodes, in order. Processing gets the first one left over."""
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
    """Names a page. Each load has its own, since the data nodes keep those of earlier loads."""
    return f"p{number}" if first_number == 1 else f"{_LOAD_PREFIX}{first_number}-p{number}"


def is_of_a_load(url: str) -> bool:
    return url.split("/")[-1].startswith(_LOAD_PREFIX)


def host_of(url: str) -> str:
    return url.removeprefix("doc://").split("/")[0]
