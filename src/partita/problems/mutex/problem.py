"""The mutual exclusion problem: the clients of a lock, and what a report shows of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from partita.kit import (
    Client,
    Counts,
    Display,
    DurationSpan,
    History,
    NodeDown,
    Problem,
    Scenario,
    Stream,
    Workload,
)
from partita.kit.figures import Phase
from partita.kit.trace import Abort, Invoke, Return
from partita.problems import files
from partita.v1.mutex import mutex_pb2

_DEFAULT_ENTRIES = 3
_RETRY_S = 0.25


class LockWorkload(Workload):
    """One client at each node thinks, acquires the lock, holds it and releases it, in a loop."""

    smallest_in_words = "each node enters once, and on 2 nodes also twice"
    local_calls = frozenset({"Acquire"})

    entries: Counts | None = None
    """Per node: a count, or a range like `1..5`. If not given: three, and more until the
    duration or the last timed fault."""
    think: DurationSpan = (0.0, 0.02)
    """Before each Acquire."""
    hold: DurationSpan = (0.001, 0.01)
    """Between an Acquire's return and the Release."""

    async def run(self, client: Client) -> None:
        await client.together(self._run_at(client, node) for node in client.nodes)

    async def _run_at(self, client: Client, node: int) -> None:
        choices = client.stream("client {}", node)
        entries_left = choices.between(*self.entries) if self.entries else _DEFAULT_ENTRIES
        while entries_left > 0 and not client.time_is_up:
            entries_left -= 1
            if not self.entries and client.more_to_come:
                entries_left = max(entries_left, 1)
            try:
                await client.sleep(choices.seconds(self.think))
                await client.call(node, "Acquire")
                await client.sleep(choices.seconds(self.hold))
                await client.call(node, "Release")
            except NodeDown:
                if not client.more_to_come:
                    return
                await client.sleep(_RETRY_S)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws anything from one rush at the lock to long runs, whose clocks pass 9 and 99."""
        if pause_s >= 1:
            return cls.model_construct(entries=(1, 1), hold=(0.0, pause_s))
        entries = choices.pick([(0, 1), (1, 1), (0, 3), (1, 3), (2, 4), (0, 6), (3, 10)])
        if len(nodes) == 2 and choices.chance(0.7):
            entries = (8, 16)
        think_s = choices.pick([0, 1, 1, 4, 4, 20]) * pause_s
        hold_s = choices.pick([1, 0.1, 1, 4, 20]) * pause_s
        return cls.model_construct(
            entries=entries, think=(0.0, round(think_s, 6)), hold=(0.0, round(hold_s, 6))
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(entries=(1, 1))
        if len(nodes) == 2:
            yield cls.model_construct(entries=(2, 2))

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self.but(entries=(1, 1), hold=(pause_s, pause_s))
        think_s = choices.pick([0, 2, 10, 30]) * pause_s
        hold_s = choices.pick([0.2, 1, 4]) * pause_s
        return self.but(
            entries=None, think=(0.0, round(think_s, 6)), hold=(0.002, round(0.002 + hold_s, 6))
        )


def phases(history: History) -> Iterator[Phase]:
    """Yields the moments at which a node begins to wait for the lock, gets it, or is done."""
    for at, event in history.merged(Invoke, Return, Abort):
        if isinstance(event, Invoke):
            yield Phase(at, event.node, "waits" if event.rpc == "Acquire" else "")
        elif isinstance(event, Return) and event.rpc == "Acquire":
            yield Phase(at, event.node, "holds the lock", strong=True)
        elif isinstance(event, Abort):
            yield Phase(at, event.node)


def settle_s(scenario: Scenario) -> float:
    """Returns the time in which a lock without timers must serve all who still wait."""
    return 5.0


MUTEX = Problem(
    name="mutex",
    service=mutex_pb2.DESCRIPTOR.services_by_name["Mutex"],
    workload=LockWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Acquire"}),
    display=Display(figures=phases, outcomes={"Acquire": "holds the lock"}),
)
