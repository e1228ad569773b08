"""The steps of a workload's `script`, and the scripts that a search draws."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from partita.kit import Duration, NodeId, Settings, Stream, Word
from partita.kit.parsing import parse_node
from partita.problems.mailbox.intervals import REACTION_S

Address = int | str
"""A node's own mailbox, or a named one at the server."""
Mode = Literal["buffered", "synchronous", "non-blocking"]
MODES: tuple[Mode, ...] = ("buffered", "synchronous", "non-blocking")
BOXES = ("jobs", "news")
_LATE_S = round(1.2 * REACTION_S, 3)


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


def draw_script(choices: Stream, clients: Sequence[int], capacity: int) -> tuple[Step, ...]:
    """Draws a script. Most end with full buffers, or with calls that wait."""
    steps = choices.pick([_one_side_first, _one_side_first, _any_steps])
    return tuple(steps(choices, clients, capacity))


def _post(choices: Stream, node: int, address: Address) -> Step:
    mode = choices.pick(["buffered", "buffered", "non-blocking", *MODES])
    return Step.model_construct(node=node, post=address, mode=mode)


def _receive(choices: Stream, node: int, address: Address, senders: Sequence[int]) -> Step:
    return Step.model_construct(
        node=address if isinstance(address, int) else node,
        receive=address,
        mode=choices.pick(["buffered", "non-blocking"]),
        sender=choices.pick(senders) if choices.chance(0.4) else None,
    )


def _any_steps(choices: Stream, clients: Sequence[int], capacity: int) -> Iterator[Step]:
    addresses: list[Address] = [*BOXES, *choices.sample(clients, min(2, len(clients)))]
    addresses = list(BOXES) if choices.chance(0.3) else choices.sample(addresses, 2)
    post_share = choices.pick([0.6, 0.85])
    for _ in range(choices.between(2, 6 + capacity)):
        address, node = choices.pick(addresses), choices.pick(clients)
        if choices.chance(post_share):
            yield _post(choices, node, address)
        else:
            yield _receive(choices, node, address, clients)


def _one_side_first(choices: Stream, clients: Sequence[int], capacity: int) -> Iterator[Step]:
    """Has the senders or the receivers come when the other side has long been waiting."""
    address: Address = clients[0] if choices.chance(0.35) else BOXES[0]
    split = 1 if isinstance(address, int) else choices.between(1, max(1, len(clients) - 1))
    receivers, senders = clients[:split], clients[split:] or clients
    posts = [
        _post(choices, choices.pick(senders), address)
        for _ in range(capacity + choices.between(1, 3))
    ]
    receives = [
        _receive(choices, receivers[turn % split], address, [*senders, *senders, *receivers])
        for turn in range(choices.pick([1, split, split, 3, len(posts)]))
    ]
    early, late = (receives, posts) if choices.chance(0.35) else (posts, receives)
    yield from early
    begun = set()
    for step in late:
        yield step if step.node in begun else step.but(pause=_LATE_S)
        begun.add(step.node)
