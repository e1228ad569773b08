"""What a scenario may ask of a ring's clients, and how a search varies it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from zlib import crc32

from pydantic import Field, PlainSerializer, PlainValidator

from partita.kit import DurationSpan, Scenario, Settings, Stream
from partita.kit.parsing import parse_node, parse_whole

MOST_CALLS = 20_000

Count = Annotated[int, Field(ge=0, le=MOST_CALLS)]
Lookups = int | Literal["all"] | tuple[tuple[int, int], ...]


def _parse_lookups(value: object) -> Lookups:
    if not isinstance(value, list | tuple):
        if str(value).strip().lower() == "all":
            return "all"
        return parse_whole(value, "unless it is all or a list, this", 0, MOST_CALLS)
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value):
        raise ValueError("each lookup is a node and a key, as in [[8, 54]].")
    return tuple((parse_node(node), parse_whole(key, "a key", 0, 2**63)) for node, key in value)


def _format_lookups(value: Lookups) -> object:
    return [list(pair) for pair in value] if isinstance(value, tuple) else value


class Workload(Settings):
    items: Count = 10
    """How many keys are stored first, each by a random member."""
    searches: Count = 20
    """How many times a random live member gets one of them. Searches are spread evenly over the
    `duration`, or else until twice the time of the last timed fault."""
    think: DurationSpan = (0.0, 0.02)
    """From the start of one search to that of the next, at least. They may overlap."""
    updates: Count = 0
    """How many more calls of `Put` come among the searches. About half replace a value."""
    joins: Count = 0
    """How many nodes begin outside the ring and join among the searches. They are spread evenly
    over `nodes`, whose first is always a founder. Eight join at once, or as many as there are
    members, and the rest wait for the ring to heal."""
    leaves: Count = 0
    """How many founders leave among the searches. One always stays."""
    in_a_row: bool = False
    """Whether those founders are neighbours on the ring."""
    visitors: Count = 0
    """How many of the nodes that join leave again, as soon as they take an item."""
    lookups: Annotated[
        Lookups, PlainValidator(_parse_lookups), PlainSerializer(_format_lookups)
    ] = 0
    """Calls of `Lookup` once the ring has healed: a count, pairs of node and key like `[[8, 54]]`,
    or `all` for every pair, up to 20,000."""
    reread: bool = False
    """Once the ring has healed, get every key again."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        pairs = self.lookups if isinstance(self.lookups, tuple) else ()
        return {"lookups": [node for node, _ in pairs]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        if not isinstance(self.lookups, tuple):
            return self
        pairs = tuple((ids[node], key) for node, key in self.lookups if node in ids)
        return self.model_copy(update={"lookups": pairs})

    def simpler(self) -> Iterator[Self]:
        for key in ("reread", "in_a_row"):
            if getattr(self, key):
                yield self.model_copy(update={key: False})
        for key in ("lookups", "searches", "updates", "items", "leaves", "visitors", "joins"):
            if isinstance(count := getattr(self, key), int) and count:
                for less in sorted({0, count // 2, count - 1}):
                    yield self.model_copy(update={key: less})


def standing_value(key: int, version: int) -> str:
    """What a load puts. It follows from the key and version, so a later load can check it too."""
    return f"v{crc32(f'{key}/{version}'.encode()) % 10**6}"


def joiners(scenario: Scenario) -> list[int]:
    others = scenario.nodes[1:]
    count = min(scenario.workload.joins, len(others))
    return [others[(2 * index + 1) * len(others) // (2 * count)] for index in range(count)]


def founders(scenario: Scenario) -> list[int]:
    late = set(joiners(scenario))
    return [node for node in scenario.nodes if node not in late]


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """From a ring that only routes to one that grows from a single node while others leave."""
    return Workload.model_construct(
        items=choices.pick([1, 2, 4]),
        searches=choices.pick([1, 3]),
        think=(0.0, round(min(choices.pick([1, 4, 20]) * pause_s, 0.4), 6)),
        updates=choices.pick([0, 0, 2]),
        joins=choices.pick([0, 0, 1, 1, 2, len(nodes) - 1]),
        leaves=choices.pick([0, 0, 0, 1, 1, 2]),
        lookups=choices.pick([2, 6]),
        reread=True,
    )


def vary_with_params(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """With one copy, any slip in a handover loses an item, so more runs have one that is hard."""
    workload = vary(choices, nodes, pause_s)
    if params["copies"] > 1:
        return workload
    handovers: list[dict[str, Any]] = [{}, {"joins": 1, "visitors": 1, "leaves": 0, "items": 6}]
    if params["successors"] > 2:
        handovers.append({"joins": 0, "leaves": 2, "in_a_row": True, "items": 6})
    return workload.model_copy(update=choices.pick(handovers))


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload.model_construct(items=0, searches=0, lookups=1)
