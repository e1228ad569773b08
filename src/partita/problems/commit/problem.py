"""The problem, and what its algorithms share."""

from collections.abc import Sequence
from pathlib import Path

from partita.kit import Formula, History, Problem, Property, message_cost, when_calm
from partita.kit.text import plural
from partita.kit.topology import Topology, led_by_first
from partita.problems.commit import black_box, figures, progress, safety, workload
from partita.problems.commit.ledger import ledger_of
from partita.v1.commit import commit_pb2

COMMIT = Problem(
    name="commit",
    service=commit_pb2.DESCRIPTOR.services_by_name["Transactions"],
    reports=(commit_pb2.Decided,),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    burst=workload.burst,
    smallest=workload.smallest,
    smallest_in_words="one transaction, which all or all but one can commit",
    handout=Path(__file__).with_suffix(".md"),
    waits_in=frozenset({"Commit"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(progress.NON_BLOCKING,),
    black_box=(black_box.NON_BLOCKING,),
)

SAFETY = (safety.AGREEMENT, safety.FINALITY, safety.VALIDITY, safety.DURABILITY)


def with_coordinator(ids: Sequence[int]) -> Topology:
    return led_by_first(ids, "coordinator", "participant")


def one_each(*types: str) -> Formula:
    """A transaction has one message of each type for each participant."""
    return Formula(
        f"{len(types)}(N−1)",
        "transaction",
        lambda history: len(ledger_of(history).transactions),
        lambda scenario: dict.fromkeys(types, len(scenario.nodes) - 1),
        "an abort may take fewer",
    )


def costs_at_most(formula: Formula) -> Property:
    def allowance(history: History) -> tuple[int, str]:
        count, scenario = formula.units(history), history.scenario
        purpose = f"{plural(count, 'transaction')} on {plural(len(scenario.nodes), 'node')}"
        return int(count * formula.total(scenario)), purpose

    limit = f"{formula.text} messages per transaction"
    return when_calm(message_cost(limit, allowance), limit)
