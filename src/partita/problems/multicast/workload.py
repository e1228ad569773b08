"""What a scenario may say under `workload`, and what a search says there."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from partita.kit import (
    Counts,
    Duration,
    DurationSpan,
    KeyProblem,
    Model,
    NodeId,
    NodeIds,
    Rate,
    Settings,
    Stream,
    Word,
)

Text = Annotated[str, Field(min_length=1, max_length=40, coerce_numbers_to_str=True)]


class Line(Settings):
    """One multicast. Each node plays its own lines in order, and does not wait for the others."""

    node: NodeId
    text: Text
    after: Text | None = None
    """It is a reply: the client waits until its node has delivered that earlier line's text."""
    at: Duration | None = None
    """The client waits until this time."""
    unordered: bool = False


def _consistent(lines: list[Line]) -> list[Line]:
    earlier: set[str] = set()
    for index, line in enumerate(lines):
        if line.text in earlier:
            raise KeyProblem(f"two lines have the text {line.text}.", index, "text")
        if line.after and line.after not in earlier:
            raise KeyProblem(f"no earlier line has the text {line.after}.", index, "after")
        earlier.add(line.text)
    return lines


def _pruned(lines: Iterable[Line]) -> list[Line]:
    """Without the replies to lines that are gone."""
    kept: dict[str, Line] = {}
    for line in lines:
        if not line.after or line.after in kept:
            kept[line.text] = line
    return list(kept.values())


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

    def renamed_or_gone(self, ids: Mapping[int, int]) -> Self | None:
        to = tuple(ids[node] for node in self.to if node in ids)
        if self.node not in ids or not to:
            return None
        return self.model_copy(update={"node": ids[self.node], "to": to})


class Workload(Settings):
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
    script: Annotated[list[Line], AfterValidator(_consistent)] | None = None
    """If given, these multicasts and no others. Each line has a `node` and a `text`, and may have
    `after` (an earlier text that the node must have delivered), `at` and `unordered`."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {
            "senders": self.senders or (),
            "withhold": (self.withhold.node, *self.withhold.to) if self.withhold else (),
            "script": [line.node for line in self.script or ()],
        }

    def renamed(self, ids: Mapping[int, int]) -> Self:
        lines = (
            line.model_copy(update={"node": ids[line.node]})
            for line in self.script or ()
            if line.node in ids
        )
        return self._with(
            senders=tuple(ids[node] for node in self.senders or () if node in ids) or None,
            withhold=self.withhold and self.withhold.renamed_or_gone(ids),
            script=self.script and _pruned(lines),
        )

    def contended(self, choices: Stream, pause_s: float) -> Self:
        """No link is withheld, because a program's call across it would miss its deadline."""
        if self.script:
            return self
        if pause_s >= 1:
            return self._with(multicasts=(2, 2), think=(0.0, pause_s), withhold=None)
        if not pause_s:
            rush = {"multicasts": (13, 13), "think": (0.0, 0.0), "replies": 0.0}
            return self._with(senders=None, withhold=None, **rush)
        think = (0.0, choices.pick([0.1, 0.2, 0.4]))
        return self._with(multicasts=None, senders=None, think=think, withhold=None)

    def simpler(self) -> Iterator[Self]:
        for gone in reversed(self.script or ()):
            yield self._with(script=_pruned(each for each in self.script or () if each is not gone))
        for gone_node in self.senders if self.senders and len(self.senders) > 1 else ():
            yield self._with(senders=tuple(n for n in self.senders or () if n != gone_node))
        least, most = self.multicasts or (0, 1)
        if least == most > 1:
            for fewer in (most // 2, most - 1 - most // 8, most - 1):
                yield self._with(multicasts=(fewer, fewer))
        if least:
            yield self._with(multicasts=(0, most))
        if most > 1:
            yield self._with(multicasts=(0, most // 2))
            yield self._with(multicasts=(0, most - 1))
        if self.withhold:
            yield self._with(withhold=None)

    @classmethod
    def burst(cls, senders: tuple[int, ...], count: int, think_s: float) -> Self:
        return cls.model_construct(
            multicasts=(count, count),
            senders=senders,
            think=(0.0, think_s),
            replies=0.0,
            texts="random",
        )

    def _with(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def varied(
    choices: Stream, nodes: Sequence[int], pause_s: float, model: Model, *, prompt: bool = False
) -> dict[str, Any]:
    """The keys for one run of a search: from a single message to long bursts and conversations.

    `prompt` adds what tests `promptness`.
    """
    multicasts = choices.pick([(1, 1), (0, 2), (1, 2), (1, 3), (0, 4), (2, 4)])
    senders = choices.sample(nodes, choices.pick([len(nodes), len(nodes), min(2, len(nodes)), 1]))
    think_s = choices.pick([0, 1, 4, 4]) * pause_s
    stalled, withhold = pause_s >= 1, None
    if stalled:
        multicasts, senders, think_s = (2, 3), list(nodes), pause_s
    elif len(senders) <= 2 and choices.chance(0.06):
        multicasts = (0, choices.pick([24, 24, 24, 80]))
    others = [node for node in nodes if node != senders[0]]
    if others and stalled and not model.round_trip and choices.chance(0.7):
        think_s = pause_s * choices.pick([0.001, 0.1])
        withhold = Withhold.model_construct(
            node=senders[0], to=(choices.pick(others),), delay=pause_s, reorder=not model.fifo
        )
    elif others and prompt and choices.chance(0.25):
        cut_off = choices.sample(others, choices.between(1, max(1, len(others) - 1)))
        withhold = Withhold.model_construct(
            node=senders[0], to=tuple(cut_off), multicast=choices.pick([1, 1, 2])
        )
    return {
        "multicasts": multicasts,
        "senders": tuple(senders),
        "think": (0.0, round(think_s, 6)),
        "replies": choices.pick([0.0, 0.5, 1.0]),
        "unordered": choices.pick([0.0, 0.0, 0.3]) if prompt else 0.0,
        "texts": "random",
        "withhold": withhold,
    }
