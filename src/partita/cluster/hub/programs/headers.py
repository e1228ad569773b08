"""Reads and writes what gRPC says in HTTP/2 headers: the rpc, its deadline and its status."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from grpc import StatusCode

from partita.engine.calls.parts import Part
from partita.node.channel import SENDER_KEY

Headers = list[tuple[bytes, bytes]]

_CODES = {str(code.value[0]).encode(): code.name for code in StatusCode}
_TIMEOUT = re.compile(rb"(\d{1,8})([HMSmun])")
_UNITS_S = {b"H": 3600.0, b"M": 60.0, b"S": 1.0, b"m": 1e-3, b"u": 1e-6, b"n": 1e-9}
_CONTENT_TYPE = (b"content-type", b"application/grpc")


def request_headers(path: str, metadata: Iterable[tuple[bytes, bytes]] = ()) -> Headers:
    return [
        (b":method", b"POST"),
        (b":scheme", b"http"),
        (b":path", path.encode()),
        (b":authority", b"localhost"),
        _CONTENT_TYPE,
        (b"te", b"trailers"),
        *metadata,
    ]


def timeout_header(seconds: float) -> tuple[bytes, bytes]:
    return b"grpc-timeout", b"%dm" % min(max(1, round(seconds * 1000)), 99_999_999)


def path_in(headers: Headers) -> str:
    return dict(headers).get(b":path", b"").decode(errors="replace")


def timeout_in(headers: Headers) -> float | None:
    found = _TIMEOUT.fullmatch(dict(headers).get(b"grpc-timeout", b""))
    return int(found[1]) * _UNITS_S[found[2]] if found else None


def status_in(last: Part) -> tuple[str, str]:
    """Returns the name of the status code with which a reply ends, and its details."""
    values = dict(last.trailers or last.headers or ())
    if b"grpc-status" not in values:
        return "UNKNOWN", "the reply has no grpc-status, so what answers may be no gRPC server"
    details = unquote(values.get(b"grpc-message", b"").decode(errors="replace"))
    return _CODES.get(values.get(b"grpc-status", b""), "UNKNOWN"), details


def as_reply(part: Part, *, is_first: bool) -> Part:
    """Gives a reply that the network has made or cut short its headers and trailers."""
    if not part.end or part.headers is not None:
        return part
    trailers = part.trailers
    if trailers is None and part.code != "OK":
        code, message = StatusCode[part.code].value[0], quote(part.details, safe=" ")
        trailers = [(b"grpc-status", b"%d" % code), (b"grpc-message", message.encode())]
    if is_first:
        return Part([(b":status", b"200"), _CONTENT_TYPE, *(trailers or ())], end=True)
    return Part(None, part.message, True, trailers)


def from_sender(headers: Headers, node: int) -> Headers:
    """Returns the same headers, with one that names the sending node."""
    key = SENDER_KEY.encode()
    return [*((name, value) for name, value in headers if name != key), (key, b"%d" % node)]
