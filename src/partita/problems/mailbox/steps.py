"""The steps of a workload's `script`, and the addresses and modes that they name."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from partita.kit import Duration, NodeId, Settings, Word
from partita.kit.parsing import parse_node

Address = int | str
"""A node's own mailbox, or a named one at the server."""
Mode = Literal["buffered", "synchronous", "non-blocking"]
MODES: tuple[Mode, ...] = ("buffered", "synchronous", "non-blocking")
BOXES = ("jobs", "news")


def _parse_address(value: object) -> Address:
    if not (text := str(value).strip()) or not isinstance(value, int | str):
        raise ValueError("a mailbox is a node's id, or a name.")
    return parse_node(text) if text.lstrip("-").isdecimal() else text


class Step(Settings):
    """One Post or Receive by one node."""

    node: NodeId
    post: Annotated[NodeId | str, BeforeValidator(_parse_address)] | None = None
    receive: Annotated[NodeId | str, BeforeValidator(_parse_address)] | None = None
    mode: Annotated[Mode, Word] = "buffered"
    sender: NodeId | None = None
    pause: Duration | None = None

    @model_validator(mode="after")
    def _one_call(self) -> Self:
        if (self.post is None) == (self.receive is None):
            raise ValueError("a step has either `post` or `receive`.")
        if isinstance(self.receive, int) and self.receive != self.node:
            raise ValueError(f"only node {self.receive} can receive from its own mailbox.")
        if self.sender and self.post:
            raise ValueError("`sender` goes with `receive`.")
        return self
