"""Parses `--vary KEY=V1,V2`, and puts each value into a scenario's data."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_SCENARIO_DEPTH
from partita.model.units import parse_offset, parse_rate

IMPL = "impl"
"""The key of the axis that several solutions make."""

_KEY = re.compile(r"[\w-]{1,100}(\.[\w-]{1,100})*", re.ASCII)
_VARIABLE = "program.env."
_NUMBER = re.compile(r"[+-]?(\d{1,20}(\.\d*)?|\.\d+)(e[+-]?\d{1,2})?", re.ASCII)


class Scale(NamedTuple):
    numbers: dict[str, float]
    """Each value of an axis, by the text that the user wrote."""
    unit: str


@dataclass(frozen=True)
class Axis:
    key: str
    values: dict[str, Any]
    """By the text that the user wrote. None leaves the key out."""

    @property
    def path(self) -> list[str]:
        return self.key.split(".")

    @cached_property
    def scale(self) -> Scale | None:
        """The values as numbers, if all are numbers, shares or durations."""
        if self.key == IMPL:
            return None
        readers: list[tuple[Callable[[str], float], str]] = [
            (_parse_number, ""),
            (parse_rate, ""),
            (parse_offset, "s"),
        ]
        for read, unit in readers:
            with suppress(ValueError):
                return Scale({text: read(text) for text in self.values}, unit)
        return None


def _parse_number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    return float(text)


def parse_axes(options: Sequence[str]) -> list[Axis]:
    axes: dict[str, Axis] = {}
    for axis in map(_parse_axis, options):
        if axes.setdefault(re.sub("[-_]", "", axis.key), axis) is not axis:
            raise InputError(f"--vary {axis.key}: give each key once, with all of its values.")
    return list(axes.values())


def _parse_axis(option: str) -> Axis:
    written, _, listed = option.partition("=")
    key = re.sub(r"\[(\d+)\]", r".\1", written.strip().lower())
    if key.startswith(_VARIABLE):  # Its name keeps its letter case.
        key = _VARIABLE + written.strip()[len(_VARIABLE) :]
    if not (_KEY.fullmatch(key) and key.count(".") < MAX_SCENARIO_DEPTH and listed.strip(", ")):
        raise InputError(f"--vary takes a key and values, as in nodes=3,5,9, not {option[:60]!r}.")
    values: dict[str, Any] = {}
    try:
        for text in _split(f"[{listed}]"):
            if text in values:
                raise InputError(f"--vary {key}: the value {text[:60]} is repeated.")
            # As in a scenario file, every scalar stays a string.
            (value,) = yaml.load(f"[{text}]", yaml.BaseLoader)
            values[text] = None if text.lower() in ("null", "~") else value
    except (yaml.YAMLError, ValueError):
        raise InputError(
            f"--vary {key}: {listed[:60]!r} is not a list of values, like 3,5 or [1,2],[2,1]."
        ) from None
    return Axis(key, values)


def _split(sequence: str) -> Iterator[str]:
    """Yields the text of each item of a YAML flow sequence."""
    depth = start = 0
    for event in yaml.parse(sequence, yaml.BaseLoader):
        assert event.start_mark
        assert event.end_mark
        if isinstance(event, yaml.AliasEvent) or depth > MAX_SCENARIO_DEPTH:
            raise ValueError(sequence)
        if depth == 1:
            start = event.start_mark.index
        closes = isinstance(event, yaml.CollectionEndEvent)
        if closes:
            depth -= 1
        elif isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        if depth == 1 and (closes or isinstance(event, yaml.ScalarEvent)):
            yield sequence[start : event.end_mark.index].strip()


def with_value(data: Any, path: Sequence[str], value: Any, above: str = "the scenario") -> Any:
    """Returns a copy of `data` that has `value` at `path`."""
    if not path:
        return value
    key, *below = path
    if isinstance(data, list) or (key.isdecimal() and not isinstance(data, dict)):
        items = data if isinstance(data, list) else []
        if not key.isdecimal() or int(key) >= len(items):
            raise InputError(f"{above} has no entry {key}: it has {len(items)}, counted from 0.")
        item = with_value(items[int(key)], below, value, key)
        return [*items[: int(key)], *([] if item is None else [item]), *items[int(key) + 1 :]]
    if isinstance(data, str):
        raise InputError(
            f"{above} is {data[:60]!r}, which has no key {key}. Write it as {{key: value}}."
        )
    mapping = dict(data or {})
    with suppress(InputError):
        key = resolve(key, mapping, "key")
    mapping[key] = with_value(mapping.get(key), below, value, key)
    if mapping[key] is None:
        del mapping[key]
    return mapping
