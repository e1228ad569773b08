"""Finds protobuf message classes by name, and converts messages to JSON data."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass


def message_class(full_name: str) -> type[Message]:
    return GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(full_name))


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def to_data(message: Message, spell: Callable[[bytes], str] = _base64) -> dict[str, Any]:
    """Returns a message as JSON data.

    Unlike protobuf's own mapping, it keeps 64-bit integers numbers.
    """
    return {
        field.name: _field_data(field, getattr(message, field.name), spell)
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _field_data(field: Any, value: Any, spell: Callable[[bytes], str]) -> Any:
    if field.message_type and field.message_type.GetOptions().map_entry:
        item = field.message_type.fields_by_name["value"]
        return {str(key): _item_data(item, value[key], spell) for key in sorted(value)}
    if field.is_repeated:
        return [_item_data(field, item, spell) for item in value]
    return _item_data(field, value, spell)


def _item_data(field: Any, value: Any, spell: Callable[[bytes], str]) -> Any:
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bytes):
        return spell(value)
    return to_data(value, spell) if isinstance(value, Message) else value
