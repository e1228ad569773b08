"""Says how wrong the clocks are, and holds what the clients of both algorithms share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, PlainSerializer

from partita.kit import Client, Clock, Duration, NodeId, Scenario, Stream, Workload
from partita.kit.parsing import parse_offset
from partita.kit.text import format_offset

Offset = Annotated[float, BeforeValidator(parse_offset), PlainSerializer(format_offset)]
_MOST_SHRUNK_ROUNDS = 7


class ClockWorkload(Workload):
    """Clients read the clocks between rounds of Sync.

    Each algorithm defines `run`: they differ in who gets Sync, and in how long a round needs to
    take effect.
    """

    smallest_in_words: ClassVar[str] = "one round"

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

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws clocks of which most are close together, and some far off, perhaps the first's."""
        outliers = choices.sample(nodes, choices.pick([0, 1, 1, (len(nodes) - 1) // 2]))
        offsets = {}
        for node in nodes:
            least_ms, most_ms = (1200, 2000) if node in outliers else (0, 200)
            offsets[node] = choices.pick([1, -1]) * choices.between(least_ms, most_ms) / 1000
        drift = choices.pick([0.0, 0.0001, 0.0001, 0.01])
        return cls.model_construct(offsets=offsets, pause=round(pause_s, 6), drift=drift)

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> list[Self]:
        return [cls(rounds=1)]

    def simpler(self) -> Iterator[Self]:
        """Also tries a few rounds in place of an open number, and clocks that do not drift."""
        if self.rounds is None:
            yield from (self.but(rounds=rounds) for rounds in range(1, _MOST_SHRUNK_ROUNDS + 1))
        yield from super().simpler()
        if self.drift:
            yield self.but(drift=0.0)


def boot_clocks(scenario: Scenario, source: int | None) -> dict[int, Clock]:
    """Returns the clocks that the nodes boot with. Only that of a `source` is right.

    A scenario's own `clock` faults at time zero take the place of the workload's clocks.
    """
    settings: ClockWorkload = scenario.workload
    choices = Stream(f"clocks {scenario.seed}")
    clocks = {}
    for node in scenario.nodes:
        offset_s = round(settings.offset * choices.between(-1000, 1000) / 1000, 6)
        drift = round(settings.drift * choices.between(-100, 100) / 100, 12)
        wrong = Clock(settings.offsets.get(node, offset_s), drift)
        clocks[node] = Clock() if node == source else wrong
    for planned in scenario.faults:
        if planned.at_s == 0 and planned.fault.clock and planned.fault.node:
            clocks[planned.fault.node] = planned.fault.clock
    return clocks


async def read_clocks(client: Client, nodes: Iterable[int]) -> dict[int, float]:
    """Calls Read at all these nodes at once, and returns the time of each that is up."""
    times = {}

    async def read(node: int) -> None:
        if reading := await client.call_if_up(node, "Read"):
            times[node] = reading.seconds

    await client.together(map(read, nodes))
    return times


class Rounds:
    """Counts the clients' rounds, and decides whether they make another."""

    def __init__(self, client: Client, default: int) -> None:
        self._client = client
        self._default = default
        self._made = 0
        self._made_since_fault = 0
        self._last_began_s = 0.0
        self._up = set(client.nodes)
        fault_ends_s = [
            planned.at_s + (planned.fault.lasts_s or 0)
            for planned in client.scenario.faults
            if planned.at_s is not None
        ]
        self._last_fault_s = max(fault_ends_s, default=0)

    def begin_next(self, up: Iterable[int], to_recover: int) -> bool:
        """Counts another round, and returns False if the clients should stop instead.

        `up` are the nodes that were last read. By default, `to_recover` rounds follow a fault.
        """
        client, exactly = self._client, self._client.scenario.workload.rounds
        if set(up) != self._up or self._last_began_s < self._last_fault_s:
            self._up = set(up)
            self._made_since_fault = 0
        if exactly:
            more = self._made < exactly and not client.time_is_up
        elif client.scenario.duration_s:
            more = not client.time_is_up
        else:
            more = self._made < self._default or self._made_since_fault < to_recover
        self._made += 1
        self._made_since_fault += 1
        self._last_began_s = client.now()
        return bool(more)
