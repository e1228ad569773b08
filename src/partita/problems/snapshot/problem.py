"""The snapshot problem: its parameters, and the workloads that a search tries."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from partita.kit import Client, Display, Field, Parameters, Problem, Stream, Workload
from partita.problems.snapshot.clients import BankClients, BankSettings
from partita.problems.snapshot.figures import figures, measures
from partita.v1.snapshot import snapshot_pb2

_MANY_SNAPSHOTS_SHARE = 0.06
"""The share of a search's small runs in which many snapshots overlap while money is in flight."""


class Params(Parameters):
    balance: Annotated[int, Field(ge=0, le=10**9)] = 100
    """What each node has when it boots."""


class BankWorkload(BankSettings, Workload):
    """Clients move money and take snapshots."""

    smallest_in_words: ClassVar[str] = "each node makes one transfer, and any one takes a snapshot"
    local_calls: ClassVar[frozenset[str]] = frozenset({"Transfer"})

    async def run(self, client: Client) -> None:
        await BankClients(client, self).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        stalled = pause_s >= 1
        think_s = pause_s if stalled else choices.pick([1, 0.3, 1, 3]) * pause_s
        if not stalled and len(nodes) <= 3 and choices.chance(_MANY_SNAPSHOTS_SHARE):
            return cls.model_construct(
                transfers=(4, 8),
                think=(0.0, round(think_s / 4, 6)),
                snapshots=choices.pick([6, 12, 24]),
                initiator=choices.pick(nodes) if choices.chance(0.3) else None,
            )
        return cls.model_construct(
            transfers=(1, 2) if stalled else choices.pick([(1, 3), (0, 2), (2, 5), (4, 8)]),
            think=(0.0, round(think_s, 6)),
            snapshots=choices.pick([1, 1, 2, 2, 3]),
            repeats=choices.pick([0, 0, 0, 0, 1, 2]),
            initiator=choices.pick(nodes) if choices.chance(0.2) else None,
            restore=choices.chance(0.12),
            held_link=choices.chance(0.15),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for node in nodes:
            yield cls.model_construct(transfers=(1, 1), snapshots=1, initiator=node)


SNAPSHOT = Problem(
    name="snapshot",
    service=snapshot_pb2.DESCRIPTOR.services_by_name["Bank"],
    workload=BankWorkload,
    handout=Path(__file__).with_suffix(".md"),
    reports=(snapshot_pb2.Sent, snapshot_pb2.Received, snapshot_pb2.Recorded),
    waits_in=frozenset({"TakeSnapshot"}),
    display=Display(figures, measures),
)
