"""Three-phase commit, which does not block if delay is bounded."""

from dataclasses import replace
from typing import Annotated

from partita.kit import Algorithm, Duration, Field, Parameters, Scenario, Search, formula_cost
from partita.problems import files
from partita.problems.commit import black_box, problem, progress, rules
from partita.problems.commit.safety import SAFETY
from partita.v1.commit import three_phase_commit_pb2

_FORMULA = problem.one_per_participant("Prepare", "Vote", "PreCommit", "Ready", "Decision", "Ack")


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.2)] = 0.5
    """Longer than any round trip."""


def _settle_s(scenario: Scenario) -> float:
    """Leaves room for a turn of each node, with generous timers."""
    timeout_s: float = scenario.params["timeout"]
    return 6 * len(scenario.nodes) * timeout_s


ALGORITHM = Algorithm(
    name="three-phase-commit",
    title="Three-phase commit",
    problem=problem.COMMIT,
    service=three_phase_commit_pb2.DESCRIPTOR.services_by_name["ThreePhaseCommit"],
    model=replace(problem.BASE_MODEL, round_trip="timeout", tolerates=frozenset({"crash"})),
    cost="6(N−1) per transaction",
    properties=(
        *SAFETY,
        rules.pre_commit,
        rules.one_backup,
        progress.bounded_non_triviality,
        progress.non_blocking,
        formula_cost(_FORMULA, only_when_calm=True),
    ),
    settle_s=_settle_s,
    black_box=(*black_box.SHARED, black_box.non_blocking),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=_FORMULA,
    search=Search(
        favoured_nodes=4,
        params=[{"timeout": 0.5}, {"timeout": 0.25}, {"timeout": 8.0}],
        runs={"calm": 80, "reordered": 200, "crashes": 3_200},
        real_runs=12,
        crash_chains=True,
        alike_ids=True,
    ),
)
