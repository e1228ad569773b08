"""Parses the links and LANs of a scenario's `topology`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainValidator

from partita.engine.settings import KeyProblem, Settings, at, parse_nodes, parse_whole, validated
from partita.model.routing import SPECIAL
from partita.model.shapes import lan_name
from partita.model.topology import Link

_MAX_WEIGHT = 65_535
_EDGE = re.compile(r"(\w+)\s*(?:(-+>|→)|<-+>|[-–—↔,\s]|--)\s*(\w+)")
_WEIGHED = re.compile(r"(.*?)(?:[:=]|\b(?:weight|cost)\b[\s:=]*)\s*(\S+)", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d][\w-]{0,29}")
_WORD = re.compile(rf"(lan|hosts|routers|{'|'.join(SPECIAL)})\s+(.+)", re.IGNORECASE)


class WrittenEdge(NamedTuple):
    """An edge as the user wrote it. With an arrow, it goes one way."""

    source: int
    target: int
    arrow: bool
    weight: int


def _parse_weight(value: object) -> int:
    return 1 if value is None else parse_whole(value, "a weight", 1, _MAX_WEIGHT)


def _parse_ids(value: object) -> tuple[int, ...]:
    """Reads a list of ids, or a text like `1 2 3`."""
    return parse_nodes(value.replace(",", " ").split() if isinstance(value, str) else value)


Ids = Annotated[tuple[int, ...], BeforeValidator(_parse_ids)]
_Weight = Annotated[int, BeforeValidator(_parse_weight)]


class _LongEdge(Settings):
    between: Any
    weight: _Weight = 1


class _LongLan(Settings):
    name: str | None = None
    members: Ids
    weight: _Weight = 1


def _weighed(value: object) -> tuple[object, int]:
    """Splits a weight like `: 3`, `= 3` or `weight 3` off the end of a value."""
    if isinstance(value, str) and (written := _WEIGHED.fullmatch(value.strip())):
        return written[1].strip(), _parse_weight(written[2])
    return value, 1


def parse_edge(value: object) -> WrittenEdge:
    if not isinstance(value, Mapping):
        value, weight = _weighed(value)
    elif len(value) == 1 and str(key := next(iter(value)))[:1].isdigit():
        value, weight = key, _parse_weight(value[key])
    else:
        section = validated(_LongEdge, value)
        value, weight = section.between, section.weight
    arrow = None
    if written := _EDGE.fullmatch(str(value).strip()):
        value, arrow = written.group(1, 3), written[2]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(
            "an edge is two ids, like [1, 2] or 1-2, or 1->2 for one direction. "
            "With a weight, it is like `1-2: 5`."
        )
    if str(value[0]) == str(value[1]):
        raise ValueError("an edge joins two different nodes.")
    source, target = parse_nodes(value)
    return WrittenEdge(source, target, bool(arrow), weight)


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,;]", text.strip(",; \n"))]


def _split_edges(value: object) -> object:
    if isinstance(value, Mapping):
        return [{edge: weight} for edge, weight in value.items()]
    return _items(value) if isinstance(value, str) else value


def _parse_lan(name: str, value: object) -> Link:
    if not isinstance(value, Mapping):
        members, weight = _weighed(value)
        try:
            value = {"members": _parse_ids(members), "weight": weight}
        except ValueError as error:
            raise KeyProblem(f"a LAN lists its members, like [1, 2, 3]: {error}") from None
    lan = validated(_LongLan, value)
    if not _NAME.fullmatch(name := lan.name or name):
        raise KeyProblem("a LAN's name is one word of up to 30 characters, with a letter first.")
    if len(lan.members) < 2:
        raise KeyProblem("a LAN needs two members or more.")
    return Link(name, tuple(sorted(lan.members)), lan.weight, shared=True)


def _parse_lans(value: object) -> tuple[Link, ...]:
    """Reads LANs by name, or from a list, whose LANs are named a, b and so on."""
    if not isinstance(value, Mapping | list | tuple):
        raise ValueError("write each LAN's name and members, like {office: [1, 2, 3]}.")
    lans: dict[str, Link] = {}
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        name = lan_name(key) if isinstance(key, int) else key
        if isinstance(item, Mapping) and len(item) == 1 and isinstance(key, int):
            name, item = (name, item) if "members" in item else next(iter(item.items()))
        with at(key):
            lan = _parse_lan(str(name), item)
            if lans.setdefault(lan.name, lan) is not lan:
                raise KeyProblem(f"two LANs are named {lan.name}.")
    return tuple(lans[name] for name in sorted(lans))


Edges = Annotated[
    list[Annotated[WrittenEdge, PlainValidator(parse_edge)]], BeforeValidator(_split_edges)
]
Lans = Annotated[tuple[Link, ...], PlainValidator(_parse_lans)]


def from_text(text: str) -> dict[str, Any] | None:
    """Turns `1-2, 2-3:5, lan a 2 3 4, hosts 4` into keys. Returns None for a shape's name."""
    if not (re.match(r"\s*\d+\b", text) or _WORD.match(text.strip())):
        return None
    keys: dict[str, Any] = {"edges": []}
    for item in _items(text):
        if not (word := _WORD.fullmatch(item)):
            keys["edges"].append(item)
        elif word[1].lower() != "lan":
            keys[word[1]] = word[2]
        else:
            name, _, members = word[2].partition(" ")
            lan = word[2] if name[0].isdigit() else {name.rstrip(":"): members}
            keys.setdefault("lans", []).append(lan)
    return keys
