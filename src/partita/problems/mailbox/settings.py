"""What a scenario may say of the users of mailboxes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from partita.kit import Counts, Duration, DurationSpan, NodeId, Settings, Word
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
    node: NodeId
    post: Annotated[Address, BeforeValidator(_parse_address)] | None = None
    receive: Annotated[Address, BeforeValidator(_parse_address)] | None = None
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

    @property
    def ids(self) -> dict[str, int]:
        return {key: value for key, value in self if isinstance(value, int) and key != "pause"}


class Workload(Settings):
    rounds: Counts | None = None
    """For each mailbox. In a round, some clients post letters and some receive them all. By
    default two, and more while the scenario has more to come."""
    addressing: Annotated[Literal["direct", "indirect", "mixed"], Word] = "mixed"
    """Whether the rounds use two clients' own mailboxes, two at the server, or one of each."""
    mode: Annotated[Mode | Literal["mixed"], Word] = "mixed"
    """Of the posts in rounds: `buffered`, `synchronous`, `non-blocking`, or `mixed`, with which
    each draws its own. A call that came to nothing is made again, and then waits."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""
    script: Annotated[tuple[Step, ...], Field(min_length=1)] | None = None
    """Takes the place of the rounds. Each node takes its steps in order, such as `{node: 2, post:
    jobs, mode: synchronous}` or `{node: 3, receive: 3, sender: 2, mode: non-blocking, pause: 1s}`.
    A mailbox is a name or a node's id, and `pause` takes the place of `think`."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"script": [node for step in self.script or () for node in step.ids.values()]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        # Without the first node, a client becomes the server, and may take its steps no longer.
        clients = set(list(ids)[1:])
        script = tuple(
            step.model_copy(update={key: ids[node] for key, node in step.ids.items()})
            for step in self.script or ()
            if clients.issuperset(step.ids.values())
        )
        return self.model_copy(update={"script": script or None})

    def simpler(self) -> Iterator[Self]:
        if script := self.script:
            for index in range(len(script)) if len(script) > 1 else ():
                yield self.model_copy(update={"script": script[:index] + script[index + 1 :]})
        elif self.rounds != (1, 1):
            yield self.model_copy(update={"rounds": (1, 1)})
