"""The lab on a group call, which waits for none, some or all of the replies."""

from partita.kit import Algorithm, Display, Formula, Model, Problem, Search, formula_cost
from partita.problems import files
from partita.problems.group_call import checks, figures
from partita.problems.group_call.workload import GroupCallWorkload
from partita.v1.group_call import group_call_pb2

_SERVICES = group_call_pb2.DESCRIPTOR.services_by_name
_COST = Formula(
    "2(N−1)",
    "call",
    lambda history: len(history.calls("Ask")),
    lambda scenario: dict.fromkeys(["Request", "Reply"], len(scenario.nodes) - 1),
)


GROUP_CALL = Problem(
    name="group-call",
    service=_SERVICES["Caller"],
    reports=(group_call_pb2.Execution,),
    workload=GroupCallWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Ask"}),
    display=Display(figures.figures, figures.measures),
    properties=(checks.termination,),
)

ALGORITHM = Algorithm(
    name="group-call",
    title="A call to a group",
    problem=GROUP_CALL,
    service=_SERVICES["Member"],
    model=Model(tolerates=frozenset({"crash", "duplicate"})),
    cost="2(N−1) per call",
    properties=(
        checks.replies,
        checks.integrity,
        checks.calls_are_answered,
        checks.validity,
        formula_cost(_COST, only_when_calm=True),
    ),
    settle_s=5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=_COST,
    search=Search(
        runs={"calm": 100, "reordered": 600, "lossy": 500, "crashes": 600},
        crash_chains=True,
        favoured_nodes=3,
        alike_ids=True,
    ),
)
