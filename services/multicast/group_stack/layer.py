"""The one interface between layers. A layer overrides what concerns it; the rest passes through."""

from collections.abc import Sequence
from typing import Any

from partita import Node


class Layer:
    above: "Layer"
    below: "Layer"

    def __init__(self, node: Node) -> None:
        self.node = node

    def start(self) -> None:
        """Runs once the whole stack is in place."""

    def down(self, to: Sequence[int], message: Any, /) -> None:
        """Passes a message for these nodes toward the network."""
        self.below.down(to, message)

    def up(self, sender: int, message: Any, /) -> None:
        """Passes a message toward the client. `sender` is the node that sent it last."""
        self.above.up(sender, message)

    def view(self, number: int, members: Sequence[int]) -> None:
        """Passes the news of a new view toward the client."""
        self.above.view(number, members)
