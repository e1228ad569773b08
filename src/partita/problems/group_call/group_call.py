from pathlib import Path

from partita.kit import Algorithm, Formula, History, Model, Problem, message_cost, when_calm
from partita.kit.text import plural
from partita.problems import files
from partita.problems.group_call import checks, figures, workload
from partita.problems.group_call.calls import calls_of
from partita.v1.group_call import group_call_pb2

_SERVICES = group_call_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2(N−1) messages per call"
_COST = Formula(
    "2(N−1)",
    "call",
    lambda history: len(calls_of(history).all),
    lambda scenario: dict.fromkeys(["Request", "Reply"], len(scenario.nodes) - 1),
)


def _allowance(history: History) -> tuple[int, str]:
    count, scenario = _COST.units(history), history.scenario
    purpose = f"{plural(count, 'call')} on {plural(len(scenario.nodes), 'node')}"
    return int(count * _COST.total(scenario)), purpose


GROUP_CALL = Problem(
    name="group-call",
    service=_SERVICES["Caller"],
    reports=(group_call_pb2.Execution,),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    burst=workload.burst,
    smallest=workload.smallest,
    smallest_in_words="one node calls once or twice, for each number of replies",
    handout=Path(__file__).with_name("problem.md"),
    local_calls=frozenset({"Ask"}),
    waits_in=frozenset({"Ask"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.TERMINATION,),
)

ALGORITHM = Algorithm(
    name="group-call",
    title="A call to a group",
    problem=GROUP_CALL,
    service=_SERVICES["Member"],
    model=Model(tolerates=frozenset({"crash", "duplicate"})),
    cost="2(N−1) per call",
    properties=(
        checks.REPLIES,
        checks.INTEGRITY,
        checks.LIVENESS,
        checks.VALIDITY,
        when_calm(message_cost(_LIMIT, _allowance), _LIMIT),
    ),
    settle_s=lambda scenario: 5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search_runs={"calm": 100, "reordered": 600, "lossy": 500, "crashes": 600},
    crash_chains=True,
    formula=_COST,
    telling_nodes=3,
    alike_ids=True,
)
