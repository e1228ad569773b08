"""What gRPC says in HTTP/2 headers: the rpc, its deadline and its status."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from grpc import StatusCode

from partita.cluster.hub.programs.http2 import Headers, Part

_CODES = {str(code.value[0]).encode(): code.name for code in StatusCode}
_TIMEOUT = re.compile(rb"(\d{1,8})([HMSmun])")
_UNITS_S = {b"H": 3600.0, b"M": 60.0, b"S": 1.0, b"m": 1e-3, b"u": 1e-6, b"n": 1e-9}
_CONTENT_TYPE = (b"content-type", b"application/grpc")
_MAX_STATUS_CHARS = 500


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
    """The name of the status code with which a reply ends, and its details."""
    values = dict(last.trailers or last.headers or ())
    details = unquote(values.get(b"grpc-message", b"").decode(errors="replace"))
    return _CODES.get(values.get(b"grpc-status", b""), "UNKNOWN"), details


def status_text(code: str, details: str) -> str:
    """Like `NOT_FOUND: no such key`. Empty for OK."""
    if code == "OK":
        return ""
    return f"{code}: {details}"[:_MAX_STATUS_CHARS] if details else code


def unavailable(details: str) -> Part:
    """The end of a call that the network has broken."""
    code = b"%d" % StatusCode.UNAVAILABLE.value[0]
    message = quote(details, safe=" ").encode()
    return Part(end=True, trailers=[(b"grpc-status", code), (b"grpc-message", message)])


def with_status(trailers: Headers) -> Headers:
    """The only headers of a reply that has nothing but its trailers."""
    return [(b":status", b"200"), _CONTENT_TYPE, *trailers]
