"""Parts for the pydantic models that check what users write."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from partita.model.choices import Stream
from partita.model.errors import InputError, resolve
from partita.model.faults import node_name
from partita.model.limits import MAX_NODE_ID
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
    """A mistake that lies at `path` below the value being checked."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Settings(BaseModel):
    """Keys match in any letter case. Unknown ones are refused, with a suggestion."""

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
        """The keys that are declared as a `Duration`."""
        return tuple(
            name
            for name, field in cls.model_fields.items()
            if any(getattr(part, "func", None) is parse_duration for part in field.metadata)
        )

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        """The ids that these settings name, by key. A scenario checks that it has them."""
        return {}

    def named_links(self) -> Mapping[str, Iterable[tuple[int, int]]]:
        """The same for links, each from one of `named_nodes` to another."""
        return {}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        """The same for nodes with other ids. A node that `ids` lacks has left the scenario."""
        return self

    def afresh(self) -> Self:
        """The same for a standing cluster, which remembers what earlier loads did."""
        return self

    def contended(self, choices: Stream, pause_s: float) -> Self:
        """The same for a search in real time, whose few runs must each do much.

        Clients compete and go on until the scenario's duration. With a `pause_s` of 0 as many as
        possible call at once, and with a second or more they keep each other waiting for so long.
        """
        return self

    def simpler(self) -> Iterable[Self]:
        """Settings that ask for less, for the shrinker to try."""
        return ()


S = TypeVar("S", bound=Settings)


def validated(kind: type[S], data: Any, *path: str | int) -> S:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        message = str(cause) if cause else f"{first['msg'].replace('Input', 'this')}."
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
    text = str(value).strip()
    if not (text.isascii() and text.isdecimal() and len(text) < 30 and least <= int(text) <= most):
        raise ValueError(f"{what} is a whole number from {least} to {most:,}, not {text[:40]!r}.")
    return int(text)


def parse_node(value: object) -> int:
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
DurationSpan = Annotated[Span, BeforeValidator(parse_span), PlainSerializer(format_span)]
Rate = Annotated[float, BeforeValidator(parse_rate)]
Counts = Annotated[tuple[int, int], BeforeValidator(_parse_counts), PlainSerializer(_format_counts)]
NodeId = Annotated[int, BeforeValidator(parse_node)]
NodeIds = Annotated[tuple[int, ...], BeforeValidator(parse_nodes)]
Word = BeforeValidator(lambda value: str(value).strip().lower())
