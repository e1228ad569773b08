"""Provides a gRPC channel that hands its calls to a function, which carries them to a node."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partialmethod
from typing import Any

import grpc
from google.protobuf.message import DecodeError

_KEY = re.compile(r"[0-9a-z_.-]+")
Metadata = Sequence[tuple[str, str | bytes]]


@dataclass(frozen=True, slots=True)
class Forward:
    """One rpc on a node of an ordinary program."""

    node: int
    path: str
    """Like `/kv.KV/Get`."""
    messages: tuple[bytes, ...]
    metadata: Mapping[str, str] = field(default_factory=dict)
    timeout_s: float | None = None


@dataclass(frozen=True, slots=True)
class Forwarded:
    """All that such an rpc has returned."""

    messages: tuple[bytes, ...]
    code: str
    """The name of its status code, like `OK`."""
    details: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The trailing metadata."""

    @classmethod
    def from_dead_node(cls, node: int) -> "Forwarded":
        return cls((), "UNAVAILABLE", f"node {node} is down")


class _Ending(grpc.RpcError, grpc.Call):
    """How a call ended. As in grpcio, one object is both the call and its error."""

    def __init__(self, code: grpc.StatusCode, details: str, metadata: Metadata = ()) -> None:
        super().__init__(f"{code.name}: {details}")
        self._code, self._details, self._metadata = code, details, tuple(metadata)

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str:
        return self._details

    def trailing_metadata(self) -> Any:
        return self._metadata

    initial_metadata = trailing_metadata

    def is_active(self) -> bool:
        return False

    def time_remaining(self) -> float:
        return 0

    def cancel(self) -> bool:
        return False

    def add_callback(self, callback: Callable[[], None]) -> bool:
        return False


class _Rpc:
    def __init__(
        self,
        channel: "Tunnel",
        streams: tuple[bool, bool],
        path: str,
        serialize: Callable[[Any], bytes] | None,
        deserialize: Callable[[bytes], Any] | None,
    ) -> None:
        self._channel, self._path = channel, path
        self._streams_requests, self._streams_replies = streams
        self._serialize, self._deserialize = serialize or bytes, deserialize or bytes

    def __call__(self, request: Any, *args: Any, **options: Any) -> Any:
        response, _ = self.with_call(request, *args, **options)
        return response

    def with_call(
        self,
        request: Any,
        timeout: float | None = None,
        metadata: Metadata | None = None,
        credentials: object = None,
        wait_for_ready: bool | None = None,
        compression: object = None,
    ) -> tuple[Any, grpc.Call]:
        requests = request if self._streams_requests else [request]
        messages = tuple(map(self._serialize, requests))
        answer = self._channel.send(
            Forward(self._channel.node, self._path, messages, as_text(metadata or ()), timeout)
        )
        code = grpc.StatusCode.__members__.get(answer.code, grpc.StatusCode.UNKNOWN)
        ending = _Ending(code, answer.details, from_text(answer.metadata))
        replies = self._replies(answer.messages, ending)
        if self._streams_replies:
            return replies, ending
        if len(whole := list(replies)) != 1:
            raise _Ending(grpc.StatusCode.INTERNAL, f"{len(whole)} replies came, in place of one")
        return whole[0], ending

    def _replies(self, messages: Iterable[bytes], ending: _Ending) -> Iterator[Any]:
        try:
            yield from map(self._deserialize, messages)
        except DecodeError:
            raise _Ending(grpc.StatusCode.INTERNAL, "the reply is not of the API's type") from None
        if ending.code() != grpc.StatusCode.OK:
            raise ending


def as_text(metadata: Metadata) -> dict[str, str]:
    """Returns metadata as HTTP/2 carries it, with bytes in base64."""
    texts = {}
    for key, value in metadata:
        texts[key] = b64encode(value).decode() if isinstance(value, bytes) else value
        if not (_KEY.fullmatch(key) and texts[key].isascii() and texts[key].isprintable()):
            raise ValueError(f"the metadata {key!r} needs a lower-case key and an ASCII value")
    return texts


def from_text(texts: Mapping[str, str]) -> Metadata:
    metadata: list[tuple[str, str | bytes]] = []
    for key, text in texts.items():
        with suppress(ValueError):
            metadata.append((key, b64decode(f"{text}==") if key.endswith("-bin") else text))
    return metadata


class Tunnel:
    """Has the methods of `grpc.Channel` that stubs use. A stream is sent and received whole."""

    def __init__(self, node: int, send: Callable[[Forward], Forwarded]) -> None:
        self.node, self.send = node, send

    def _rpc(
        self,
        streams: tuple[bool, bool],
        method: str,
        request_serializer: Callable[[Any], bytes] | None = None,
        response_deserializer: Callable[[bytes], Any] | None = None,
        _registered_method: bool = False,
    ) -> _Rpc:
        return _Rpc(self, streams, method, request_serializer, response_deserializer)

    unary_unary = partialmethod(_rpc, (False, False))
    unary_stream = partialmethod(_rpc, (False, True))
    stream_unary = partialmethod(_rpc, (True, False))
    stream_stream = partialmethod(_rpc, (True, True))
