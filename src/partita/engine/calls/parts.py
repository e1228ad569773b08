"""Defines the parts of a gRPC call, and one end of a connection that carries them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

_MAX_STATUS_CHARS = 500


@dataclass(slots=True)
class Part:
    """What travels together in one direction of a call. A unary request or reply is one part."""

    headers: Any = None
    """These and the trailers pass unread, in the form that the two ends use."""
    message: bytes | None = None
    end: bool = False
    trailers: Any = None
    code: str = "OK"
    """At the end of a reply: the name of its status code."""
    details: str = ""
    where: str = ""
    """The line that sent it, if that is known."""


class Stream(Protocol):
    """The network's end of one call with one node."""

    on_part: Callable[[Part], None]
    on_reset: Callable[[], None]
    """The node has given the call up, or its connection is lost."""
    unary: bool
    """The node is known to send one message."""
    withdrawn: bool
    """The node has given the call up before its request could leave."""

    def send(self, part: Part) -> None: ...

    def reset(self) -> None: ...


def unavailable(details: str) -> Part:
    """Returns the last part of a call that the network has broken."""
    return Part(end=True, code="UNAVAILABLE", details=details)


def status_text(code: str, details: str) -> str:
    """Returns a status as text, like `NOT_FOUND: no such key`. It is empty for OK."""
    if code == "OK":
        return ""
    return f"{code}: {details}"[:_MAX_STATUS_CHARS] if details else code
