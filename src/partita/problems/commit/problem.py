"""Atomic commit as a problem, and what its algorithms share."""

from collections.abc import Sequence
from pathlib import Path

from partita.kit import Display, Formula, Problem, ProgramSupport
from partita.kit.topology import Topology, led_by_first
from partita.problems.commit import black_box, figures, progress
from partita.problems.commit.transactions import transactions_of
from partita.problems.commit.workload import CommitWorkload
from partita.v1.commit import commit_pb2

COMMIT = Problem(
    name="commit",
    service=commit_pb2.DESCRIPTOR.services_by_name["Transactions"],
    workload=CommitWorkload,
    handout=Path(__file__).with_suffix(".md"),
    reports=(commit_pb2.Decided,),
    waits_in=frozenset({"Commit"}),
    properties=(progress.non_blocking,),
    display=Display(figures.figures, figures.measures),
    programs=ProgramSupport(black_box=(black_box.non_blocking,)),
)


def with_coordinator(ids: Sequence[int]) -> Topology:
    return led_by_first(ids, "coordinator", "participant")


def one_per_participant(*types: str) -> Formula:
    """Returns the cost of a transaction with one message of each type for each participant."""
    return Formula(
        f"{len(types)}(N−1)",
        "transaction",
        lambda history: len(transactions_of(history)),
        lambda scenario: dict.fromkeys(types, len(scenario.nodes) - 1),
        "an abort may take fewer",
    )
