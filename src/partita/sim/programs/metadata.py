"""Checks the metadata of a simulated call as grpcio checks it."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import grpc

from partita.node.channel import SENDER_KEY

Metadata = tuple[tuple[str, Any], ...]

_KEY, _VALUE = re.compile(r"[a-z0-9_.-]+"), re.compile(r"[ -~]*")


class Metadatum(NamedTuple):
    key: str
    value: Any


_USER_AGENT = Metadatum("user-agent", f"grpc-python/{grpc.__version__}")


class InvalidMetadata(ValueError):
    """A key or a value has characters that gRPC does not allow."""


def checked_metadata(metadata: Any) -> Metadata:
    """Returns the pairs as the other side gets them. Raises TypeError or ValueError."""
    return _checked(tuple(map(tuple, metadata or ())))


@lru_cache(maxsize=1024)
def _checked(metadata: tuple[Any, ...]) -> Metadata:
    pairs = []
    for key, value in metadata:
        key = _text(key)
        if not key.endswith("-bin"):
            value = _text(value)
        elif not isinstance(value, bytes):
            raise TypeError(f'Binary metadata key="{key}" expected bytes, got {type(value)}')
        pairs.append(Metadatum(key, value))
    for key, value in pairs:
        if not (_KEY.fullmatch(key) and (isinstance(value, bytes) or _VALUE.fullmatch(value))):
            raise InvalidMetadata(f"metadata was invalid: {list(metadata)}")
    return tuple(pairs)


def _text(given: object) -> str:
    if isinstance(given, bytes):
        return given.decode(errors="replace")
    if not (given is None or isinstance(given, str)):
        raise TypeError(f"Expected str, not {type(given)}")
    return given or ""


@lru_cache(maxsize=1024)
def size_of(metadata: Metadata) -> int:
    """Counts as HTTP/2 does, with 32 bytes for each pair."""
    return sum(32 + len(key) + len(value) for key, value in metadata)


@lru_cache(maxsize=1024)
def as_received(sent: Metadata, sender: int) -> tuple[Metadatum, ...]:
    """Adds what gRPC and the network add to a request. `sender` is 0 if it is no node."""
    pairs = [Metadatum(key, value) for key, value in sent if not (sender and key == SENDER_KEY)]
    if sender:
        pairs.append(Metadatum(SENDER_KEY, str(sender)))
    return *pairs, _USER_AGENT
