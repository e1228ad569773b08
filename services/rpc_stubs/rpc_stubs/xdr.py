"""Marshalling: values to bytes and back. The bytes do not say their type, so both ends must."""

import struct
from io import BytesIO
from typing import Any


def padding(size: int) -> int:
    """Returns how many zeros fill the last four-byte word."""
    return -size % 4


def pack(kind: str, value: Any) -> bytes:
    if kind == "string":
        raw: bytes = value.encode()
        return pack("int", len(raw)) + raw + bytes(padding(len(raw)))
    if kind == "int[]":
        return b"".join(pack("int", item) for item in (len(value), *value))
    return struct.pack(">i" if kind == "int" else ">d", value)


def unpack(kind: str, stream: BytesIO) -> Any:
    if kind == "string":
        size = unpack("int", stream)
        return stream.read(size + padding(size))[:size].decode()
    if kind == "int[]":
        return tuple(unpack("int", stream) for _ in range(unpack("int", stream)))
    layout = ">i" if kind == "int" else ">d"
    (value,) = struct.unpack(layout, stream.read(struct.calcsize(layout)))
    return value
