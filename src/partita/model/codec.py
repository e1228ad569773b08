"""The model's dataclasses as JSON data, and back. The hub's image has no pydantic."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from partita.model.trace import Event

_EVENTS: dict[str, type] = {kind.__name__.lower(): kind for kind in get_args(Event)}


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Mapping):
        return {str(key): encode(item) for key, item in value.items()}
    if is_dataclass(value):
        return {
            field.name: encode(item)
            for field in fields(value)
            if (item := getattr(value, field.name)) != field.default
        }
    return [encode(item) for item in value]


def decode(hint: Any, data: Any) -> Any:
    """The value of type `hint` that `encode` wrote as `data`."""
    return _decoder(hint)(data)


def encode_event(event: Event) -> dict[str, Any]:
    return {"event": type(event).__name__.lower(), **encode(event)}


def decode_event(data: Mapping[str, Any]) -> Event:
    event: Event = decode(_EVENTS[data["event"]], data)
    return event


@cache
def _decoder(hint: Any) -> Callable[[Any], Any]:
    origin, args = get_origin(hint), get_args(hint)
    if hint is bytes:
        return b64decode
    if hint in (int, float):
        return hint  # type: ignore[no-any-return]
    if isinstance(hint, type) and is_dataclass(hint):
        parts = {name: _decoder(part) for name, part in get_type_hints(hint).items()}
        return lambda data: hint(**{k: parts[k](v) for k, v in data.items() if k in parts})
    if origin in (Union, UnionType):
        (present,) = (_decoder(arg) for arg in args if arg is not NoneType)
        return lambda data: None if data is None else present(data)
    if origin in (dict, Mapping):
        key, item = map(_decoder, args)
        return lambda data: {key(k): item(v) for k, v in data.items()}
    if origin in (tuple, list, Sequence):
        item, collect = _decoder(args[0]), tuple if origin is tuple else list
        return lambda data: collect(map(item, data))
    return lambda data: data
