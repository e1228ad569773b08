"""What an adapter may import. An adapter fits a course's own client API to a problem's calls."""

from dataclasses import dataclass

import grpc

__all__ = ["Flaw", "Refused", "Target", "Unknown"]


@dataclass(frozen=True, slots=True)
class Target:
    """The node that a client calls, which each function of an adapter gets first."""

    id: int
    channel: grpc.Channel
    host: str = ""
    port: int = 0
    """Only a system from a Compose file has a host and a port that the harness can reach."""


class Refused(Exception):
    """The call certainly had no effect, and never will, so the client may make it again.

    `hint` is the node to try next, as its id or its address.
    """

    def __init__(self, hint: int | str | None = None) -> None:
        super().__init__(hint)
        self.hint = hint


class Unknown(Exception):
    """The call has no answer. It may have taken effect, or may do so later."""


class Flaw(Exception):
    """The program gave an answer that its API forbids. The run fails with this text."""
