"""What a scenario may ask of the clients, and how a search varies it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field

from partita.kit import Counts, Duration, DurationSpan, NodeIds, Rate, Settings, Stream

_Count = Annotated[int, Field(ge=0, le=100_000)]
_LARGEST_VARIED = 100
_ALIKE = (1, 11)
"""If both count their searches past ten, an id and a count that are run together collide."""


class Workload(Settings):
    items: Annotated[_Count, Field(ge=1)] = 3
    """How many different files are published, before the first search."""
    copies: Counts = (1, 2)
    """How many peers publish each file."""
    size: Counts = (1, 200)
    """Of each file, in bytes."""
    searches: _Count | None = None
    """In all, each by a live peer, and followed by a download if it finds a holder. They are spread
    among and after the timed faults. By default six, and more while the scenario has more to
    come."""
    searchers: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The peers whose clients search. All, if not given."""
    think: DurationSpan = (0.0, 0.1)
    """From the start of one search to that of the next, at least."""
    misses: Rate = 0.0
    """The share of searches for a name that nobody has published."""
    joins: DurationSpan | None = None
    """How long after the searches begin each latecomer joins and publishes. By default, they do so
    before the searches."""
    leavers: _Count = 0
    """How many peers call `Leave` among the searches. One more search then asks for a file that
    the leaver had."""
    stop_leavers: bool = True
    """Whether a leaver's node is stopped after that search."""
    republish: bool = False
    """Whether peers publish their files again: all of them when a node crashes, and a leaver both
    before it leaves and, unless it is stopped, after that search."""
    late_searches: _Count = 0
    """So many more, once no node has joined or crashed for `late_after`."""
    late_after: Duration = 3.5
    """The time that the overlay gets to mend before `late_searches`."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"searchers": self.searchers or ()}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        searchers = tuple(ids[node] for node in self.searchers or () if node in ids)
        return self.model_copy(update={"searchers": searchers or None})

    def simpler(self) -> Iterator[Self]:
        for key, least in (("late_searches", 0), ("leavers", 0), ("searches", 0), ("items", 1)):
            if (count := getattr(self, key) or 0) > least:
                for fewer in dict.fromkeys([least, max(least, count // 2), count - 1]):
                    yield self.model_copy(update={key: fewer})
        plainest = {"copies": (1, 1), "size": (1, 1), "misses": 0.0, "joins": None}
        for key, plain in (*plainest.items(), ("republish", False)):
            if getattr(self, key) != plain:
                yield self.model_copy(update={key: plain})


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """Few files, so that searches come back to one whose holders have changed."""
    think_s = round(choices.pick([0, 1, 4]) * pause_s, 6)
    return Workload.model_construct(
        items=choices.pick([1, 2, 3]),
        copies=choices.pick([(1, 1), (1, 3), (2, 3), (len(nodes), len(nodes))]),
        size=(0, _LARGEST_VARIED),
        searches=choices.pick([1, 3, 3, 6, 6, 14]),
        think=(0.0, think_s),
        misses=choices.pick([0.0, 0.0, 0.2]),
        joins=choices.pick([None, (0.0, round(4 * pause_s, 6))]),
        leavers=choices.pick([0, 0, 1]),
        stop_leavers=False,
        republish=choices.chance(0.4),
    )


def vary_with_params(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """Files that are empty or end where a chunk does, and searches in a mended overlay."""
    whole = min(2 * params["chunk"], _LARGEST_VARIED)
    sizes = [(0, _LARGEST_VARIED), (0, _LARGEST_VARIED), (0, 1), (whole, whole)]
    changes = {
        "size": choices.pick(sizes),
        "late_searches": choices.pick([0, 4, 4] if "heartbeat" in params else [0, 1]),
        "late_after": round(4 * params.get("heartbeat", 0) + 5 * params["timeout"], 6),
    }
    if set(nodes) >= set(_ALIKE) and choices.chance(0.2):
        changes |= {"searchers": _ALIKE, "searches": 26, "items": 6, "late_searches": 0}
    return vary(choices, nodes, pause_s).model_copy(update=changes)


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for copies in (1, 2):
        yield Workload.model_construct(items=1, copies=(copies, copies), size=(1, 1), searches=1)
