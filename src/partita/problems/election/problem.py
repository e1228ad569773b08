"""The election problem: the clients that start one, and what a report shows of it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from partita.kit import (
    Client,
    Display,
    DurationSpan,
    Field,
    History,
    NodeIds,
    Problem,
    ProgramSupport,
    Scenario,
    Stream,
    Workload,
)
from partita.kit.figures import Phase
from partita.problems import files
from partita.v1.election.election_pb2 import DESCRIPTOR, Leader

_ALL = BeforeValidator(lambda value: None if str(value).strip().lower() == "all" else value)


class ElectionWorkload(Workload):
    """The clients at some nodes each call Elect once."""

    smallest_in_words = "every set of nodes starts"

    starters: Annotated[Annotated[NodeIds, Field(min_length=1)] | None, _ALL] = None
    """The nodes whose clients call Elect. All, if not given."""
    wait: DurationSpan = (0.0, 0.0)
    """Before each call. A late client keeps quiet once a leader is reported."""

    async def run(self, client: Client) -> None:
        if "Elect" in client.scenario.missing_calls:
            return
        await client.together(self._run_at(client, node) for node in self.starters or client.nodes)

    async def _run_at(self, client: Client, node: int) -> None:
        await client.sleep(client.stream("client {}", node).seconds(self.wait))
        # A late client joins the election that is under way. It does not open a second one.
        _, longest_wait_s = self.wait
        if longest_wait_s and client.reports and client.calls_made:
            return
        await client.call_if_up(node, "Elect")

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        count = choices.pick([1, 1, 2, len(nodes), len(nodes), choices.between(1, len(nodes))])
        wait_s = choices.pick([0, 0, 1, len(nodes) if pause_s < 1 else 1]) * pause_s
        return cls.model_construct(
            starters=tuple(choices.shuffled(nodes)[:count]), wait=(0.0, round(wait_s, 6))
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for count in range(1, len(nodes) + 1):
            for starters in combinations(nodes, count):
                yield cls.model_construct(starters=starters, wait=(0.0, 0.001))


def _phases(history: History) -> Iterator[Phase]:
    """Yields the moments at which a node names a leader."""
    for report in history.reports(Leader):
        if report.message.id == report.node:
            yield Phase(report.at, report.node, "leads", strong=True)
        else:
            yield Phase(report.at, report.node, f"follows {report.message.id}")


def _optional_calls(scenario: Scenario) -> tuple[str, ...]:
    """Lets nodes with a protocol of their own elect a leader without being asked to."""
    return ("Elect",) if scenario.own_protocol else ()


ELECTION = Problem(
    name="election",
    service=DESCRIPTOR.services_by_name["Election"],
    workload=ElectionWorkload,
    handout=files.problem(__file__),
    reports=(Leader,),
    display=Display(figures=_phases),
    programs=ProgramSupport(optional_calls=_optional_calls, dispensable_calls=frozenset({"Elect"})),
)
