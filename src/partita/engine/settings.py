"""Parts for the pydantic models that check what users write."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from partita.engine.setting_fields import (
    COUNTS,
    NODE,
    RATE,
    nodes_by_key,
    renamed_fields,
    simpler_fields,
)
from partita.model.choices import Stream
from partita.model.errors import InputError, resolve
from partita.model.faults import node_name
from partita.model.limits import MAX_NODE_ID
from partita.model.scenario import Scenario
from partita.model.units import (
    Span,
    format_duration,
    format_span,
    parse_duration,
    parse_rate,
    parse_span,
    split_range,
)

_MAX_COUNT = 1_000_000


class KeyProblem(ValueError):
    """A mistake in a scenario file, for a validator to raise. `path` leads to the key."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Settings(BaseModel):
    """A group of keys in a scenario file, as a pydantic model whose every field has a default.

    Keys match in any letter case. Unknown ones are refused, with a suggestion.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, Mapping):
            raise ValueError("this needs keys and values, as in {key: value}.")
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        known = {}
        for key, value in data.items():
            try:
                name = resolve(str(key), keys, "key")
            except InputError as error:
                raise KeyProblem(str(error), key) from None
            if name in known:
                raise KeyProblem(f"the key {name} is repeated.", key)
            known[name] = value
        return known

    @classmethod
    def durations(cls) -> tuple[str, ...]:
        """Returns the keys that are declared as a `Duration`."""
        return tuple(
            name
            for name, field in cls.model_fields.items()
            if any(getattr(part, "func", None) is parse_duration for part in field.metadata)
        )

    def but(self, **changes: Any) -> Self:
        """Returns a copy with other values in some fields. They are not validated."""
        return self.model_copy(update=changes)

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        """Returns the ids in the `NodeId` and `NodeIds` fields, by key."""
        return nodes_by_key(self)

    def renamed(self, ids: Mapping[int, int]) -> Self:
        """Returns these settings for nodes with new ids. A node that `ids` lacks has left."""
        return self.model_copy(update=renamed_fields(self, ids))

    def simpler(self) -> Iterator[Self]:
        """Yields valid settings that ask for less, for the shrinker to try.

        Counts and whole numbers with a lower bound go down, rates go to 0, flags go off and lists
        lose an item. Durations stay as they are, and so does a field that is marked `Fixed`.
        """
        for name, value in simpler_fields(self):
            candidate = self.model_copy(update={name: value})
            if candidate.is_valid():
                yield candidate

    def is_valid(self) -> bool:
        """Returns True if a scenario file could hold these settings."""
        try:
            data = self.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
            self.model_validate(data)
        except ValueError:  # Both of pydantic's errors are such.
            return False
        return True


class Parameters(Settings):
    """The base class of an algorithm's parameters, which nodes read as `self.params`."""

    @classmethod
    def derived(cls, scenario: Scenario) -> Mapping[str, Any]:
        """Returns more parameters, which follow from the scenario, such as its graph's diameter."""
        return {}

    @classmethod
    def variations(cls) -> list[dict[str, Any]]:
        """Returns what a search tries: the defaults, and then each option of a `Varies` alone."""
        changes = [
            {name: option}
            for name, mark in declared_variations(cls)
            for option in dict.fromkeys(mark.options)
            if option != cls.model_fields[name].default
        ]
        return [{}, *changes]


class Varies:
    """Marks a field that a search varies: `Annotated[int, Varies(1, 2, 2, 3)]`.

    Put the simplest option first. One that is repeated is drawn more often. Durations are in
    seconds, and ranges are pairs.
    """

    def __init__(self, *options: Any) -> None:
        self.options = options

    @property
    def first(self) -> Any:
        return self.options[0]

    def draw(self, choices: Stream, pause_s: float) -> Any:
        return choices.pick(self.options)


class Pauses(Varies):
    """Marks a `DurationSpan` that a search draws from 0 up to one of these multiples of its pause.

    Each stage of a search has its own pause, from milliseconds to minutes.
    """

    @property
    def first(self) -> Span:
        return 0.0, 0.0

    def draw(self, choices: Stream, pause_s: float) -> Span:
        return 0.0, round(choices.pick(self.options) * pause_s, 6)


@cache
def declared_variations(kind: type[Settings]) -> list[tuple[str, Varies]]:
    """Returns the fields that are marked `Varies` or `Pauses`, each with its mark."""
    return [
        (name, mark)
        for name, field in kind.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Varies)
    ]


S = TypeVar("S", bound=Settings)


def validated(kind: type[S], data: Any, *path: str | int) -> S:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        message = str(cause) if cause else f"{first['msg'].replace('Input', 'this')}."
        if first["type"] == "tuple_type":
            message = "this should be a valid list."
        if first["type"] == "missing":
            message = "this key is required."
        raise KeyProblem(message, *path, *first["loc"], *getattr(cause, "path", ())) from None


@contextmanager
def at(*path: str | int) -> Iterator[None]:
    """The block's mistakes lie at that key, or below it."""
    try:
        yield
    except InputError as error:
        raise KeyProblem(str(error), *path) from None
    except KeyProblem as problem:
        raise KeyProblem(str(problem), *path, *problem.path) from None


@contextmanager
def placed(place: Callable[[tuple[str | int, ...]], str]) -> Iterator[None]:
    """Turns the block's mistakes into errors that name their line and key."""
    try:
        yield
    except KeyProblem as problem:
        key = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in problem.path)
        parts = [place(problem.path), key.removeprefix(".")[:200], str(problem)]
        raise InputError(": ".join(filter(None, parts))) from None


def parse_whole(value: object, what: str, least: int, most: int) -> int:
    """Parses a whole number within limits. `what` names it in the error, like `a count`."""
    text = str(value).strip()
    if not (text.isascii() and text.isdecimal() and len(text) < 30 and least <= int(text) <= most):
        raise ValueError(f"{what} is a whole number from {least} to {most:,}, not {text[:40]!r}.")
    return int(text)


def parse_node(value: object) -> int:
    """Parses one node's id."""
    if isinstance(value, list):
        raise ValueError("this takes one node's id, not a list. Write one entry for each node.")
    return parse_whole(value, "a node's id", 1, MAX_NODE_ID)


def parse_nodes(value: object, parse: Callable[[object], int] = parse_node) -> tuple[int, ...]:
    """A list of ids, or `1,2,3`."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    nodes = tuple(map(parse, items))
    seen = set()
    for node in nodes:
        if node in seen:
            raise ValueError(f"node {node_name(node)} is named twice.")
        seen.add(node)
    return nodes


def _parse_counts(value: object) -> tuple[int, int]:
    low, high = (parse_whole(end, "a count", 0, _MAX_COUNT) for end in split_range(value))
    if low > high or not high:
        raise ValueError("write a count above 0, or a range with the lower end first, like 1..5.")
    return low, high


def _format_counts(counts: tuple[int, int]) -> int | str:
    return counts[0] if counts[0] == counts[1] else f"{counts[0]}..{counts[1]}"


Duration = Annotated[float, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
"""A time like `250ms` or `2s`. Its value is in seconds."""
DurationSpan = Annotated[Span, BeforeValidator(parse_span), PlainSerializer(format_span)]
"""A time, or a range of times like `0..20ms`. Its value is a pair of seconds."""
Rate = Annotated[float, BeforeValidator(parse_rate), RATE]
"""A share from 0 to 1, written as `0.25` or `25%`."""
Counts = Annotated[
    tuple[int, int], BeforeValidator(_parse_counts), PlainSerializer(_format_counts), COUNTS
]
"""A count, or a range of counts like `1..5`. Its value is a pair: the least and the most."""
NodeId = Annotated[int, BeforeValidator(parse_node), NODE]
"""A node's id. The scenario must have that node, and the shrinker renames it with the node."""
NodeIds = Annotated[tuple[Annotated[int, NODE], ...], BeforeValidator(parse_nodes)]
"""A list of different nodes' ids, or `1,2,3`."""
Word = BeforeValidator(lambda value: str(value).strip().lower())
"""Marks a `Literal` of lower-case words, so that it matches in any letter case."""
