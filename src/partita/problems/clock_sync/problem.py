"""How wrong the clocks are, and what the clients of both algorithms have in common."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer

from partita.kit import (
    Client,
    Clock,
    Duration,
    NodeDown,
    NodeId,
    Problem,
    Scenario,
    Settings,
    Stream,
)
from partita.kit.parsing import parse_offset
from partita.kit.text import format_offset
from partita.problems.clock_sync.figures import figures, measures
from partita.v1.clock_sync import clock_sync_pb2

Offset = Annotated[float, BeforeValidator(parse_offset), PlainSerializer(format_offset)]
Timeout = Annotated[Duration, Field(ge=0.025)]


class Workload(Settings):
    rounds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """If not given: 3 for Berkeley, `window` + 2 for NTP, and more until the duration has passed,
    or until the nodes have had their rounds to get over the last fault."""
    pause: Duration = 0.0
    """After each round has taken effect. Clocks drift apart meanwhile."""
    offset: Duration = 0.2
    """Each clock boots wrong by up to this much, either way."""
    offsets: dict[NodeId, Offset] = Field(default_factory=dict)
    """By node, exactly how wrong, in place of that. Neither moves a source of true time."""
    drift: Annotated[float, Field(ge=0, le=0.05)] = 0.0001
    """Each clock gains or loses up to this much a second."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"offsets": self.offsets}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        offsets = {ids[node]: offset for node, offset in self.offsets.items() if node in ids}
        return self.model_copy(update={"offsets": offsets})

    def simpler(self) -> Iterator[Self]:
        for rounds in range(1, min(self.rounds or 8, 8)):
            yield self.model_copy(update={"rounds": rounds})
        if self.drift:
            yield self.model_copy(update={"drift": 0.0})


def wrong_clocks(scenario: Scenario, source: int | None) -> dict[int, Clock]:
    """A scenario's own `clock` faults at time zero take the place of the workload's."""
    settings: Workload = scenario.workload
    choices, clocks = Stream(f"clocks {scenario.seed}"), {}
    for node in scenario.nodes:
        offset_s = round(settings.offset * choices.between(-1000, 1000) / 1000, 6)
        drift = round(settings.drift * choices.between(-100, 100) / 100, 12)
        wrong = Clock(settings.offsets.get(node, offset_s), drift)
        clocks[node] = Clock() if node == source else wrong
    for planned in scenario.faults:
        if planned.at_s == 0 and planned.fault.clock and planned.fault.node:
            clocks[planned.fault.node] = planned.fault.clock
    return clocks


async def read(client: Client, nodes: Iterable[int]) -> dict[int, float]:
    """The time of each of these that is up."""
    times = {}

    async def ask(node: int) -> None:
        with suppress(NodeDown):
            times[node] = (await client.call(node, "Read")).seconds

    await client.together(map(ask, nodes))
    return times


class Rounds:
    """Says whether the clients make another round."""

    def __init__(self, client: Client, usual: int) -> None:
        self._client, self._usual = client, usual
        self._made = self._quiet = 0
        self._up = set(client.nodes)
        timed = [plan for plan in client.scenario.faults if plan.at_s is not None]
        self._last_fault_s = max(((p.at_s or 0) + (p.fault.lasts_s or 0) for p in timed), default=0)
        self._began_s = 0.0

    def go_on(self, up: Iterable[int], to_recover: int) -> bool:
        """`to_recover` rounds follow the last fault."""
        client, exactly = self._client, self._client.scenario.workload.rounds
        if set(up) != self._up or self._began_s < self._last_fault_s:
            self._up, self._quiet = set(up), 0
        if exactly:
            more = self._made < exactly and not client.time_is_up
        elif client.scenario.duration_s:
            more = not client.time_is_up
        else:
            more = self._made < self._usual or self._quiet < to_recover
        self._made, self._quiet, self._began_s = self._made + 1, self._quiet + 1, client.now()
        return bool(more)


def _vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """Most clocks are near each other. Some are far off, the first too where it may be wrong."""
    far = choices.sample(nodes, choices.pick([0, 1, 1, (len(nodes) - 1) // 2]))
    return Workload.model_construct(
        offsets={
            node: choices.pick([1, -1]) * choices.between(*span) / 1000
            for node in nodes
            for span in [(1200, 2000) if node in far else (0, 200)]
        },
        pause=round(pause_s, 6),
        drift=choices.pick([0.0, 0.0001, 0.0001, 0.01]),
    )


def clock_sync(workload: Callable[[Client, Workload], Coroutine[Any, Any, None]]) -> Problem:
    """The algorithms differ in who gets Sync, and in how long a round needs to take effect."""
    return Problem(
        name="clock-sync",
        service=clock_sync_pb2.DESCRIPTOR.services_by_name["ClockSync"],
        reports=(),
        settings=Workload,
        workload=workload,
        vary=_vary,
        smallest=lambda nodes: [Workload(rounds=1)],
        smallest_in_words="one round",
        no_programs="its nodes must read a clock that Partita sets",
        handout=Path(__file__).with_suffix(".md"),
        waits_in=frozenset({"Sync"}),
        figures=figures,
        measures=measures,
    )
