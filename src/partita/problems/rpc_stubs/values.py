"""The four types of the interface description, as messages and in XDR."""

from collections.abc import Iterable
from struct import pack, unpack

from partita.v1.rpc_stubs.rpc_stubs_pb2 import Datum, Integers

Value = int | float | str | tuple[int, ...]
TYPES: dict[type, str] = {int: "int", float: "double", str: "string", tuple: "int[]"}
_SHOWN_BYTES = 20


def value_of(datum: Datum) -> Value | None:
    if (kind := datum.WhichOneof("kind")) == "array":
        return tuple(datum.array.items)
    return getattr(datum, kind) if kind else None


def datum_of(value: Value) -> Datum:
    if isinstance(value, tuple):
        return Datum(array=Integers(items=value))
    if isinstance(value, str):
        return Datum(text=value)
    return Datum(integer=value) if isinstance(value, int) else Datum(real=value)


def xdr(value: Value) -> bytes:
    if isinstance(value, tuple):
        return pack(f">I{len(value)}i", len(value), *value)
    if isinstance(value, str):
        raw = value.encode()
        return pack(">I", len(raw)) + raw + bytes(-len(raw) % 4)
    return pack(">i" if isinstance(value, int) else ">d", value)


def split(data: bytes, types: Iterable[str]) -> list[bytes] | None:
    """Returns the bytes of each value, or None unless `data` is just one value of each type."""
    pieces, at = [], 0
    for kind in types:
        count = int.from_bytes(data[at : at + 4])
        sizes = {"int": 4, "double": 8, "string": 4 + count + -count % 4, "int[]": 4 + 4 * count}
        pieces.append(data[at : at + sizes[kind]])
        at += sizes[kind]
    return pieces if at == len(data) else None


def decoded(piece: bytes, kind: str) -> Value:
    """Returns the value of one piece that `split` gave."""
    if kind == "string":
        return piece[4 : 4 + int.from_bytes(piece[:4])].decode(errors="replace")
    if kind == "int[]":
        return unpack(f">{len(piece) // 4 - 1}i", piece[4:])
    number: float = unpack(">i" if kind == "int" else ">d", piece)[0]
    return number


def in_hex(data: bytes) -> str:
    if not data:
        return "no bytes"
    shown = data[:_SHOWN_BYTES].hex(" ", -4)
    return f"{shown} …" if len(data) > _SHOWN_BYTES else shown
