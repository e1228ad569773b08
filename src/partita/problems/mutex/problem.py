"""The clients of a lock."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from partita.kit import Client, Counts, DurationSpan, NodeDown, Problem, Scenario, Settings, Stream
from partita.problems.mutex.figures import phases
from partita.v1.mutex import mutex_pb2

_USUAL_ENTRIES = 3
_RETRY_S = 0.25


class Workload(Settings):
    entries: Counts | None = None
    """Per node: a count, or a range like `1..5`. If not given: three, and more until the
    duration or the last timed fault."""
    think: DurationSpan = (0.0, 0.02)
    """Before each Acquire."""
    hold: DurationSpan = (0.001, 0.01)
    """Between an Acquire's return and the Release."""

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self.model_copy(update={"entries": (1, 1), "hold": (pause_s, pause_s)})
        think_s = choices.pick([0, 2, 10, 30]) * pause_s
        hold_s = choices.pick([0.2, 1, 4]) * pause_s
        spans = {"think": (0.0, round(think_s, 6)), "hold": (0.002, round(0.002 + hold_s, 6))}
        return self.model_copy(update={"entries": None, **spans})

    def simpler(self) -> Iterator[Self]:
        if self.entries and self.entries[0]:
            yield self.model_copy(update={"entries": (0, self.entries[1])})
        if self.entries and self.entries[1] > 1:
            yield self.model_copy(update={"entries": (min(self.entries[0], 1), 1)})
            yield self.model_copy(update={"entries": (0, self.entries[1] - 1)})


async def _workload(client: Client, settings: Workload) -> None:
    await client.together(_one_client(client, node, settings) for node in client.nodes)


async def _one_client(client: Client, node: int, settings: Workload) -> None:
    choices = client.stream("client {}", node)
    left = choices.between(*settings.entries) if settings.entries else _USUAL_ENTRIES
    while left > 0 and not client.time_is_up:
        left -= 1
        if not settings.entries and client.more_to_come:
            left = max(left, 1)
        try:
            await client.sleep(choices.seconds(settings.think))
            await client.call(node, "Acquire")
            await client.sleep(choices.seconds(settings.hold))
            await client.call(node, "Release")
        except NodeDown:
            if not client.more_to_come:
                return
            await client.sleep(_RETRY_S)


def _vary(choices: Stream, nodes: Sequence[int], delay_s: float) -> Workload:
    """From one rush at the lock to long runs, whose clocks pass 9 and 99."""
    if delay_s >= 1:
        return Workload.model_construct(entries=(1, 1), hold=(0.0, delay_s))
    least, most = choices.pick([(0, 1), (1, 1), (0, 3), (1, 3), (2, 4), (0, 6), (3, 10)])
    if len(nodes) == 2 and choices.chance(0.7):
        least, most = 8, 16
    think_s = choices.pick([0, 1, 1, 4, 4, 20]) * delay_s
    hold_s = choices.pick([1, 0.1, 1, 4, 20]) * delay_s
    return Workload.model_construct(
        entries=(least, most), think=(0.0, round(think_s, 6)), hold=(0.0, round(hold_s, 6))
    )


def _smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for entries in (1, 2) if len(nodes) == 2 else (1,):
        yield Workload.model_construct(entries=(entries, entries))


def settle_s(scenario: Scenario) -> float:
    return 5.0


MUTEX = Problem(
    name="mutex",
    service=mutex_pb2.DESCRIPTOR.services_by_name["Mutex"],
    reports=(),
    settings=Workload,
    workload=_workload,
    vary=_vary,
    smallest=_smallest,
    smallest_in_words="each node enters once, and on 2 nodes also twice",
    handout=Path(__file__).with_suffix(".md"),
    local_calls=frozenset({"Acquire"}),
    waits_in=frozenset({"Acquire"}),
    outcomes={"Acquire": "holds the lock"},
    figures=phases,
)
