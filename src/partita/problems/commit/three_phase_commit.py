from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Scenario, Settings
from partita.problems import files
from partita.problems.commit import black_box, problem, progress, rules
from partita.v1.commit import three_phase_commit_pb2

_COST = problem.one_each("Prepare", "Vote", "PreCommit", "Ready", "Decision", "Ack")


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.2)] = 0.5
    """Longer than any round trip."""


def _settle_s(scenario: Scenario) -> float:
    """Room for a turn of each node, with generous timers."""
    timeout_s: float = scenario.params["timeout"]
    return 6 * len(scenario.nodes) * timeout_s


ALGORITHM = Algorithm(
    name="three-phase-commit",
    title="Three-phase commit",
    problem=problem.COMMIT,
    service=three_phase_commit_pb2.DESCRIPTOR.services_by_name["ThreePhaseCommit"],
    model=Model(
        problem.with_coordinator,
        "full mesh with one coordinator",
        round_trip="timeout",
        tolerates=frozenset({"crash"}),
        min_nodes=2,
    ),
    cost="6(N−1) per transaction",
    properties=(
        *problem.SAFETY,
        rules.PRE_COMMIT,
        rules.ONE_BACKUP,
        progress.BOUNDED_NON_TRIVIALITY,
        progress.NON_BLOCKING,
        problem.costs_at_most(_COST),
    ),
    settle_s=_settle_s,
    black_box=(*black_box.SHARED, black_box.NON_BLOCKING),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{"timeout": 0.5}, {"timeout": 0.25}, {"timeout": 8.0}],
    search_runs={"calm": 80, "reordered": 200, "crashes": 3_200},
    real_runs=12,
    crash_chains=True,
    formula=_COST,
    telling_nodes=4,
    alike_ids=True,
)
