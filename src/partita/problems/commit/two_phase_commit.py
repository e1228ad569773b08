from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Settings
from partita.problems import files
from partita.problems.commit import black_box, problem, progress, rules
from partita.v1.commit import two_phase_commit_pb2

_COST = problem.one_each("Prepare", "Vote", "Decision", "Ack")


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.2)] = 0.5
    """How long to wait for an answer before giving up or sending again. It may come later."""
    one_phase: bool = False
    """The reference's coordinator commits without asking for votes. A check never sets this."""


ALGORITHM = Algorithm(
    name="two-phase-commit",
    title="Two-phase commit",
    problem=problem.COMMIT,
    service=two_phase_commit_pb2.DESCRIPTOR.services_by_name["TwoPhaseCommit"],
    model=Model(
        problem.with_coordinator,
        "full mesh with one coordinator",
        tolerates=frozenset({"crash", "restart", "loss", "duplicate"}),
        min_nodes=2,
        breaches=lambda scenario: ["no votes"] * scenario.params["one_phase"],
    ),
    cost="4(N−1) per transaction",
    properties=(
        *problem.SAFETY,
        rules.OBEDIENCE,
        progress.NON_TRIVIALITY,
        progress.TERMINATION,
        progress.QUIESCENCE,
        problem.costs_at_most(_COST),
    ),
    settle_s=lambda scenario: 10 * scenario.params["timeout"],
    black_box=(*black_box.SHARED, black_box.TERMINATION),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{"timeout": 0.5}, {"timeout": 0.25}],
    search_runs={
        "calm": 80,
        "reordered": 240,
        "stalled": 240,
        "lossy": 400,
        "restarts": 1_200,
        "crashes": 160,
    },
    stragglers=True,
    formula=_COST,
    telling_nodes=3,
    alike_ids=True,
)
