"""Forges messages for Byzantine nodes. A forged message is always a valid one of its type."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError, Message

from partita.model.choices import Stream
from partita.node.contract import Contract

_STEPS = (1, -1, 1000, -1000)
Place = tuple[Any, Any, Any]
"""Where one value lies: its field's descriptor, its holder, and its name, index or key there."""


class Forger:
    """Changes the values in peer messages, from their descriptors alone.

    `forgeable` names fields as `Type.field`. If it is empty, every field of every message is.

    Raises ValueError for a name that the contract does not have.
    """

    def __init__(self, contract: Contract, forgeable: Iterable[str]) -> None:
        self._kinds = kinds = contract.peer_messages
        self._fields: dict[str, list[Any]] = {}
        for name in forgeable:
            type, _, field = name.partition(".")
            if type not in kinds or field not in kinds[type].DESCRIPTOR.fields_by_name:
                raise ValueError(f"no peer message has the field {name}")
            self._fields.setdefault(type, []).append(kinds[type].DESCRIPTOR.fields_by_name[field])
        if not self._fields:
            self._fields = {type: list(kind.DESCRIPTOR.fields) for type, kind in kinds.items()}

    def covers(self, type: str) -> bool:
        return type in self._fields

    def forge(self, type: str, data: bytes, choices: Stream | None = None) -> bytes:
        """Returns the message with other values. One that holds no value stays as it is.

        Every value moves by one step, so that two liars agree. With `choices`, one value or all
        move by a random step.
        """
        try:
            message = self._kinds[type].FromString(data)
        except DecodeError:
            return data
        if not (places := list(_places(message, self._fields[type]))):
            return data
        step = choices.pick(_STEPS) if choices else 1
        if choices and (only := choices.below(len(places) + 1)):
            places = [places[only - 1]]
        for place in places:
            _move(place, step)
        return message.SerializeToString(deterministic=True)


def _places(message: Message, fields: Iterable[Any]) -> Iterator[Place]:
    """Yields each value that can be forged. Absent fields, lengths and keys never change."""
    for field in fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = field.message_type.fields_by_name["value"]
            held = [(item, value, key) for key in sorted(value)]
        elif field.is_repeated:
            held = [(field, value, index) for index in range(len(value))]
        else:
            present = not field.has_presence or message.HasField(field.name)
            held = [(field, message, field.name)] if present else []
        for place in held:
            descriptor, _, _ = place
            if inner := descriptor.message_type:
                yield from _places(_read(place), inner.fields)
            else:
                yield place


def _read(place: Place) -> Any:
    _, holder, key = place
    return getattr(holder, key) if isinstance(holder, Message) else holder[key]


def _move(place: Place, step: int) -> None:
    field, holder, key = place
    for each in (step, -step):
        with suppress(ValueError):  # The number's type ends there, so it moves the other way.
            value = _other(field, _read(place), each)
            if isinstance(holder, Message):
                setattr(holder, key, value)
            else:
                holder[key] = value
            return


def _other(field: Any, value: Any, step: int) -> Any:
    if field.enum_type:
        others = sorted(set(field.enum_type.values_by_number) - {value})
        later = [number for number in others if number > value]
        return min(later or others, default=value) if step > 0 else max(others, default=value)
    if isinstance(value, bool):
        return not value
    mark = "?" if step > 0 else "!"
    if isinstance(value, str):
        return value + mark
    if isinstance(value, bytes):
        return value + mark.encode()
    return value + step
