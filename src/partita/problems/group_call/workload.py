"""The clients of a group call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from partita.kit import Client, Counts, DurationSpan, NodeDown, NodeIds, Settings, Stream
from partita.kit.parsing import parse_whole
from partita.v1.group_call.group_call_pb2 import Question

_USUAL_CALLS = 3
_MOST_WANTED = 1_000
_RETRY_S = 0.25

Wanted = int | Literal["all", "mixed"]
_WORDS: dict[str, Wanted] = {"none": 0, "one": 1, "all": "all", "mixed": "mixed"}


def _parse_wanted(value: object) -> Wanted:
    if (word := str(value).strip().lower()) in _WORDS:
        return _WORDS[word]
    return parse_whole(value, "unless it is none, one, all or mixed, this", 0, _MOST_WANTED)


class Workload(Settings):
    calls: Counts | None = None
    """Per caller. By default three, and more while the scenario has more to come."""
    callers: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The nodes whose clients call. All, if not given."""
    wanted: Annotated[Wanted, BeforeValidator(_parse_wanted)] = "mixed"
    """How many replies a call waits for: `none`, `one`, `all` or a number, which counts as all if
    there are fewer members. With `mixed`, each call draws its own."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"callers": self.callers or ()}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        callers = tuple(ids[node] for node in self.callers or () if node in ids)
        return self.model_copy(update={"callers": callers or None})

    def simpler(self) -> Iterator[Self]:
        callers = self.callers or ()
        for gone in callers if len(callers) > 1 else ():
            yield self.model_copy(update={"callers": tuple(n for n in callers if n != gone)})
        least, most = self.calls or (0, 1)
        if most > 3:
            yield self.model_copy(update={"calls": (min(least, most // 2), most // 2)})
        if most > 1:
            yield self.model_copy(update={"calls": (min(least, most - 1), most - 1)})


async def play(client: Client, settings: Workload) -> None:
    await client.together(_ask(client, node, settings) for node in settings.callers or client.nodes)


async def _ask(client: Client, node: int, settings: Workload) -> None:
    choices, members, made = client.stream("client {}", node), len(client.nodes) - 1, 0
    count = choices.between(*settings.calls) if settings.calls else _USUAL_CALLS
    while made < count or (not settings.calls and client.more_to_come):
        await client.sleep(choices.seconds(settings.think))
        if client.time_is_up:
            return
        text = f"q{node}.{client.first_number + made}"
        made += 1
        question = Question(text=text, wanted=_wanted(settings, members, choices))
        try:
            await client.call(node, "Ask", question)
        except NodeDown:
            if not client.more_to_come:
                return
            await client.sleep(_RETRY_S)


def _wanted(settings: Workload, members: int, choices: Stream) -> int:
    if settings.wanted == "mixed":
        return choices.between(0, members)
    return members if settings.wanted == "all" else min(settings.wanted, members)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """From one call to a dozen in a row, each of which may meet the replies to the last."""
    callers = choices.sample(nodes, choices.pick([1, min(2, len(nodes)), len(nodes)]))
    calls = choices.pick([(1, 1), (2, 2), (1, 3), (2, 4)])
    if len(callers) == 1 and pause_s < 1 and choices.chance(0.1):
        calls = (12, 12)
    return Workload.model_construct(
        calls=calls,
        callers=tuple(callers),
        wanted=choices.pick(["mixed", "mixed", "mixed", 0, 1, 2, "all"]),
        think=(0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6)),
    )


def burst(callers: tuple[int, ...], count: int, think_s: float) -> Workload:
    """One reply is enough, so a late message holds up no call."""
    return Workload.model_construct(
        calls=(count, count), callers=callers, wanted=1, think=(0.0, think_s)
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for count in (1, 2):
        for wanted in range(len(nodes)):
            yield Workload.model_construct(calls=(count, count), callers=(nodes[0],), wanted=wanted)
