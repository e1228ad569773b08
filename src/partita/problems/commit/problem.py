"""Atomic commit as a problem, and what its algorithms share."""

from functools import partial

from partita.kit import Display, Formula, Model, Problem, ProgramSupport
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.commit import black_box, figures, progress
from partita.problems.commit.transactions import transactions_of
from partita.problems.commit.workload import CommitWorkload
from partita.v1.commit import commit_pb2

COMMIT = Problem(
    name="commit",
    service=commit_pb2.DESCRIPTOR.services_by_name["Transactions"],
    workload=CommitWorkload,
    handout=files.problem(__file__),
    reports=(commit_pb2.Decided,),
    waits_in=frozenset({"Commit"}),
    properties=(progress.non_blocking,),
    display=Display(figures.figures, figures.measures),
    programs=ProgramSupport(black_box=(black_box.non_blocking,)),
)


BASE_MODEL = Model(
    partial(led_by_first, first="coordinator", others="participant"),
    "full mesh with one coordinator",
    min_nodes=2,
)
"""What both algorithms assume. Each adds the faults that it tolerates."""


def one_per_participant(*types: str) -> Formula:
    """Returns the cost of a transaction with one message of each type for each participant."""
    return Formula(
        f"{len(types)}(N−1)",
        "transaction",
        lambda history: len(transactions_of(history)),
        lambda scenario: dict.fromkeys(types, len(scenario.nodes) - 1),
        "an abort may take fewer",
    )
