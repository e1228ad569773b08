"""The clients of a group call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Field,
    NodeDown,
    NodeIds,
    Stream,
    Turns,
    Workload,
)
from partita.kit.client_nodes import draw_think
from partita.kit.parsing import parse_whole
from partita.v1.group_call.group_call_pb2 import Question

_DEFAULT_CALLS = 3
_MOST_WANTED = 1_000
_RETRY_S = 0.25

Wanted = int | Literal["all", "mixed"]
_WORDS: dict[str, Wanted] = {"none": 0, "one": 1, "all": "all", "mixed": "mixed"}


def _parse_wanted(value: object) -> Wanted:
    if (word := str(value).strip().lower()) in _WORDS:
        return _WORDS[word]
    return parse_whole(value, "unless it is none, one, all or mixed, this", 0, _MOST_WANTED)


class GroupCallWorkload(Workload):
    """Each caller asks the other nodes one question after another."""

    smallest_in_words = "one node calls once or twice, for each number of replies"
    local_calls = frozenset({"Ask"})

    calls: Counts | None = None
    """Per caller. By default three, and more while the scenario has more to come."""
    callers: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The nodes whose clients call. All, if not given."""
    wanted: Annotated[Wanted, BeforeValidator(_parse_wanted)] = "mixed"
    """How many replies a call waits for: `none`, `one`, `all` or a number, which counts as all if
    there are fewer members. With `mixed`, each call draws its own."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""

    async def run(self, client: Client) -> None:
        await client.together(self._ask(client, node) for node in self.callers or client.nodes)

    async def _ask(self, client: Client, node: int) -> None:
        choices, members = client.stream("client {}", node), len(client.nodes) - 1
        async for turn in Turns(client, choices, self.calls, self.think, _DEFAULT_CALLS):
            text = f"q{node}.{client.first_number + turn - 1}"
            question = Question(text=text, wanted=self._replies_wanted(members, choices))
            try:
                await client.call(node, "Ask", question)
            except NodeDown:
                if not client.more_to_come:
                    return
                await client.sleep(_RETRY_S)

    def _replies_wanted(self, members: int, choices: Stream) -> int:
        if self.wanted == "mixed":
            return choices.between(0, members)
        return members if self.wanted == "all" else min(self.wanted, members)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws up to a dozen calls in a row, each of which may meet the replies to the last."""
        callers = choices.sample(nodes, choices.pick([1, min(2, len(nodes)), len(nodes)]))
        calls = choices.pick([(1, 1), (2, 2), (1, 3), (2, 4)])
        if len(callers) == 1 and pause_s < 1 and choices.chance(0.1):
            calls = (12, 12)
        return cls.model_construct(
            calls=calls,
            callers=tuple(callers),
            wanted=choices.pick(["mixed", "mixed", "mixed", 0, 1, 2, "all"]),
            think=draw_think(choices, pause_s),
        )

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        """Has each call want one reply, so that a late message holds up no call."""
        return cls.model_construct(
            calls=(calls, calls), callers=nodes, wanted=1, think=(0.0, think_s)
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for count in (1, 2):
            for wanted in range(len(nodes)):
                yield cls.model_construct(calls=(count, count), callers=(nodes[0],), wanted=wanted)
