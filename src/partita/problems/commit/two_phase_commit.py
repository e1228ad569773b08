"""Two-phase commit, which blocks while its coordinator is down."""

from dataclasses import replace
from typing import Annotated

from partita.kit import Algorithm, Duration, Field, Parameters, Search, formula_cost
from partita.problems import files
from partita.problems.commit import black_box, problem, progress, rules
from partita.problems.commit.safety import SAFETY
from partita.v1.commit import two_phase_commit_pb2

_FORMULA = problem.one_per_participant("Prepare", "Vote", "Decision", "Ack")


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.2)] = 0.5
    """How long to wait for an answer before giving up or sending again. It may come later."""
    one_phase: bool = False
    """If true, a variant of the reference commits without asking for votes. No check sets this."""


ALGORITHM = Algorithm(
    name="two-phase-commit",
    title="Two-phase commit",
    problem=problem.COMMIT,
    service=two_phase_commit_pb2.DESCRIPTOR.services_by_name["TwoPhaseCommit"],
    model=replace(
        problem.BASE_MODEL,
        tolerates=frozenset({"crash", "restart", "loss", "duplicate"}),
        breaches=lambda scenario: ["no votes"] if scenario.params["one_phase"] else [],
    ),
    cost="4(N−1) per transaction",
    properties=(
        *SAFETY,
        rules.obedience,
        progress.non_triviality,
        progress.termination,
        progress.quiescence,
        formula_cost(_FORMULA, only_when_calm=True),
    ),
    settle_s=lambda scenario: 10 * scenario.params["timeout"],
    black_box=(*black_box.SHARED, black_box.termination),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=_FORMULA,
    search=Search(
        favoured_nodes=3,
        params=[{"timeout": 0.5}, {"timeout": 0.25}],
        runs={
            "calm": 80,
            "reordered": 240,
            "stalled": 240,
            "lossy": 400,
            "restarts": 1_200,
            "crashes": 160,
        },
        stragglers=True,
        alike_ids=True,
    ),
)
