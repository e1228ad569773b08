"""The keys that a multicast scenario may have under `workload`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from partita.kit import (
    Counts,
    Duration,
    DurationSpan,
    KeyProblem,
    NodeId,
    NodeIds,
    Rate,
    Settings,
    Word,
)

Text = Annotated[str, Field(min_length=1, max_length=40, coerce_numbers_to_str=True)]


class ScriptLine(Settings):
    """One multicast. Each node plays its own lines in order, and does not wait for the others."""

    node: NodeId
    text: Text
    after: Text | None = None
    """It is a reply: the client waits until its node has delivered that earlier line's text."""
    at: Duration | None = None
    """The client waits until this time."""
    unordered: bool = False


def _check_script(lines: tuple[ScriptLine, ...]) -> tuple[ScriptLine, ...]:
    earlier: set[str] = set()
    for index, line in enumerate(lines):
        if line.text in earlier:
            raise KeyProblem(f"two lines have the text {line.text}.", index, "text")
        if line.after and line.after not in earlier:
            raise KeyProblem(f"no earlier line has the text {line.after}.", index, "after")
        earlier.add(line.text)
    return lines


class Withhold(Settings):
    """Holds up some of one node's links, just before one of its multicasts."""

    node: NodeId
    to: Annotated[NodeIds, Field(min_length=1)]
    multicast: Annotated[int, Field(ge=1)] = 1
    """Which of the node's multicasts, from 1."""
    delay: Duration | None = None
    """That multicast takes so long. If not given, nothing more gets through before the run ends,
    and `validity` and `agreement` are not judged."""
    reorder: bool = False
    """With `delay`: later messages pass it even on FIFO links, and it may take six times that."""

    @model_validator(mode="after")
    def _to_others(self) -> Self:
        if self.node in self.to:
            raise KeyProblem("only links to other nodes can be held up.", "to")
        return self


class MulticastSettings(Settings):
    """Says who multicasts, how much, and in reply to what."""

    multicasts: Counts | None = None
    """Per node. By default three, and more while the scenario has more to come."""
    senders: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The nodes whose clients multicast. All, if not given."""
    think: DurationSpan = (0.0, 0.02)
    """Before each multicast."""
    replies: Rate = 0.5
    """The share that answer another node's message. If one is under way, the client waits up to a
    second for its delivery."""
    unordered: Rate = 0.0
    """The share that the client marks unordered."""
    texts: Annotated[Literal["numbered", "random"], Word] = "numbered"
    """`m2.1` is node 2's first. Random texts tell a solution nothing, and cannot be guessed."""
    withhold: Withhold | None = None
    """`{node: 1, to: [3], multicast: 2}` holds up those links for good from node 1's second
    multicast on. With `delay: 5s` only that one is late, and with `reorder: true` others pass."""
    script: Annotated[tuple[ScriptLine, ...], AfterValidator(_check_script)] | None = None
    """If given, these multicasts and no others. Each line has a `node` and a `text`, and may have
    `after` (an earlier text that the node must have delivered), `at` and `unordered`."""

    def renamed(self, ids: Mapping[int, int]) -> Self:
        """Also removes the script's replies to lines whose node has left."""
        renamed = super().renamed(ids)
        if not renamed.script:
            return renamed
        kept: dict[str, ScriptLine] = {}
        for line in renamed.script:
            if not line.after or line.after in kept:
                kept[line.text] = line
        return renamed.but(script=tuple(kept.values()))

    def simpler(self) -> Iterator[Self]:
        """Also tries a burst that is an eighth shorter, and a run with nothing withheld."""
        least, most = self.multicasts or (0, 0)
        if least == most >= 8:
            fewer = most - 1 - most // 8
            yield self.but(multicasts=(fewer, fewer))
        yield from super().simpler()
        if self.withhold:
            yield self.but(withhold=None)
