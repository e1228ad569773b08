"""The clients of an election."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from partita.kit import Client, DurationSpan, NodeDown, NodeIds, Problem, Scenario, Settings, Stream
from partita.problems.election.figures import phases
from partita.v1.election import election_pb2

_ALL = BeforeValidator(lambda value: None if str(value).strip().lower() == "all" else value)


class Workload(Settings):
    starters: Annotated[Annotated[NodeIds, Field(min_length=1)] | None, _ALL] = None
    """The nodes whose clients call Elect. All, if not given."""
    wait: DurationSpan = (0.0, 0.0)
    """Before each call. A late client keeps quiet once a leader is reported."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"starters": self.starters or ()}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        starters = tuple(ids[node] for node in self.starters or () if node in ids)
        return self.model_copy(update={"starters": starters or None})

    def simpler(self) -> Iterator[Self]:
        for gone in self.starters if self.starters and len(self.starters) > 1 else ():
            fewer = tuple(node for node in self.starters or () if node != gone)
            yield self.model_copy(update={"starters": fewer})


async def _workload(client: Client, settings: Workload) -> None:
    if "Elect" in client.scenario.missing_calls:
        return
    starters = settings.starters or client.nodes
    await client.together(_one_client(client, node, settings) for node in starters)


async def _one_client(client: Client, node: int, settings: Workload) -> None:
    await client.sleep(client.stream("client {}", node).seconds(settings.wait))
    # A late client joins the election that is under way. It does not open a second one.
    too_late = settings.wait[1] and client.reports and client.calls_made
    if not too_late:
        with suppress(NodeDown):
            await client.call(node, "Elect")


def _vary(choices: Stream, nodes: Sequence[int], delay_s: float) -> Workload:
    count = choices.pick([1, 1, 2, len(nodes), len(nodes), choices.between(1, len(nodes))])
    wait_s = choices.pick([0, 0, 1, len(nodes) if delay_s < 1 else 1]) * delay_s
    return Workload.model_construct(
        starters=tuple(choices.shuffled(nodes)[:count]), wait=(0.0, round(wait_s, 6))
    )


def _smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for count in range(1, len(nodes) + 1):
        for starters in combinations(nodes, count):
            yield Workload.model_construct(starters=starters, wait=(0.0, 0.001))


def optional_calls(scenario: Scenario) -> tuple[str, ...]:
    """With a protocol of their own, nodes may elect a leader without being asked to."""
    return ("Elect",) if scenario.own_protocol else ()


ELECTION = Problem(
    name="election",
    service=election_pb2.DESCRIPTOR.services_by_name["Election"],
    reports=(election_pb2.Leader,),
    settings=Workload,
    workload=_workload,
    vary=_vary,
    smallest=_smallest,
    smallest_in_words="every set of nodes starts",
    handout=Path(__file__).with_suffix(".md"),
    dispensable_calls=frozenset({"Elect"}),
    figures=phases,
)
