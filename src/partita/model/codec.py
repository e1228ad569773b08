"""Converts the model's dataclasses to JSON and back, with msgspec.

Bytes are base64 and integer keys are strings. The text itself is the standard library's work,
because msgspec's would turn an infinite number into null and refuse a file name that is not UTF-8.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args

import msgspec

from partita.model.trace import Event

_EVENTS: dict[str, type] = {kind.__name__.lower(): kind for kind in get_args(Event)}


def encode(value: Any) -> Any:
    """Returns a value as the JSON data of a stored file, in which default values are left out.

    Signatures cover exactly this form, and msgspec cannot leave out a dataclass's defaults.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dataclass(value):
        return {
            field.name: encode(item)
            for field in fields(value)
            if (item := getattr(value, field.name)) != field.default
        }
    if isinstance(value, Mapping):
        return {str(key): encode(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return msgspec.to_builtins(value)
    return [encode(item) for item in value]


def decode(hint: Any, data: Any) -> Any:
    """Returns JSON data as a value of the type `hint`, and ignores keys that the type lacks.

    Raises ValueError if the data does not fit the type.
    """
    try:
        return msgspec.convert(data, hint, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def to_json(value: object) -> str:
    """Returns a value as JSON text for another process, which reads it with `from_json`."""
    return json.dumps(msgspec.to_builtins(value, str_keys=True))


def from_json(hint: Any, text: str | bytes) -> Any:
    return decode(hint, json.loads(text))


def encode_event(event: Event) -> dict[str, Any]:
    """Returns an event as JSON data, with its kind under the key `event`."""
    return {"event": type(event).__name__.lower(), **encode(event)}


def decode_event(data: Mapping[str, Any]) -> Event:
    event: Event = decode(_EVENTS[data["event"]], data)
    return event
