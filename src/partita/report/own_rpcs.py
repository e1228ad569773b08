"""Decodes the messages of an ordinary program's own rpcs, with whatever is known of them."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from math import isfinite
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from partita.engine.descriptors import files_of
from partita.model.trace import Event, Protos, Send
from partita.node.contract import Contract
from partita.node.messages import to_data

_MAX_RAW_FIELDS = 100
_MAX_RAW_DEPTH = 4


def protos_in(events: Iterable[Event]) -> bytes | None:
    """Returns a program's descriptors, which may be empty, or None if the run is no program's."""
    return next((event.data for event in events if isinstance(event, Protos)), None)


def own_fields(contract: Contract, protos: bytes, send: Send) -> dict[str, Any]:
    """Returns the fields by name. Failing that it gives them by number, or just the size."""
    if send.status:
        return {}
    if kind := _message_class(contract, protos, send):
        with suppress(DecodeError, TypeError, ValueError):
            fields: dict[str, Any] = _finite(to_data(kind.FromString(send.data), _spelt))
            return fields
    raw = _raw_fields(send.data, _MAX_RAW_DEPTH)
    return {"bytes": len(send.data)} if raw is None else raw


def own_message(contract: Contract, protos: bytes, send: Send) -> Message:
    """Returns the message. That of an unknown rpc is an Empty, which has only unknown fields."""
    kind = _message_class(contract, protos, send) or Empty
    with suppress(DecodeError):
        return kind.FromString(b"" if send.status else send.data)
    return Empty()


def _message_class(contract: Contract, protos: bytes, send: Send) -> type[Message] | None:
    if not (method := _methods(contract, protos).get(send.rpc)):
        return None
    return GetMessageClass(method.output_type if send.call < 0 else method.input_type)


@lru_cache(maxsize=16)
def _methods(contract: Contract, protos: bytes) -> dict[str, MethodDescriptor]:
    """Returns the rpcs by path, with the lab's, since a program may call its peers with them."""
    names = contract.api.client_service, contract.api.peer_service
    services = [descriptor_pool.Default().FindServiceByName(name) for name in names]
    services += [service for file in files_of(protos) for service in file.services_by_name.values()]
    return {f"/{s.full_name}/{method.name}": method for s in services for method in s.methods}


def _finite(value: Any) -> Any:
    """Replaces NaN and infinities with their names, since JSON has neither."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value


def _raw_fields(data: bytes, depth: int) -> dict[str, Any] | None:
    """Reads fields by their numbers, as `protoc --decode_raw` does. None if it is no message."""
    try:
        found = UnknownFieldSet(Empty.FromString(data))
    except DecodeError:
        return None
    values: dict[str, list[Any]] = {}
    for index in range(min(len(found), _MAX_RAW_FIELDS)):
        field = found[index]
        values.setdefault(str(field.field_number), []).append(_raw_value(field.data, depth))
    return {number: each[0] if len(each) == 1 else each for number, each in values.items()}


def _raw_value(value: Any, depth: int) -> Any:
    if not isinstance(value, bytes):
        return value if isinstance(value, int) else "a group"
    nested = _raw_fields(value, depth - 1) if depth and not _is_text(value) else None
    return nested or _spelt(value)


def _spelt(data: bytes) -> str:
    """Returns printable bytes as text, since they often are values or JSON, and else as base64."""
    return data.decode() if _is_text(data) else b64encode(data).decode()


def _is_text(data: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return data.decode().isprintable()
    return False
