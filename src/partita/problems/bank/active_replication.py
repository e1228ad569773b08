from functools import partial
from pathlib import Path

from partita.kit import Algorithm, Formula, History, Model, Problem, Settings, message_cost
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.kit.trace import Invoke
from partita.problems import files
from partita.problems.bank import checks, figures, workload
from partita.v1.bank import active_replication_pb2, bank_pb2

_COST = Formula(
    "2N−1",
    "operation",
    lambda history: len(history.all(Invoke)),
    lambda scenario: {"Submit": 1, **dict.fromkeys(["Ordered", "Answer"], len(scenario.nodes) - 1)},
    "the sequencer's own client needs no Submit.",
)


class Params(Settings):
    ordered: bool = True
    """If false, the reference applies operations as they arrive, to show what total order buys."""


def _allowance(history: History) -> tuple[int, str]:
    count, scenario = _COST.units(history), history.scenario
    purpose = f"{plural(count, 'operation')} on {plural(len(scenario.nodes), 'node')}"
    return int(count * _COST.total(scenario)), purpose


BANK = Problem(
    name="replicated-bank",
    service=bank_pb2.DESCRIPTOR.services_by_name["Bank"],
    reports=(bank_pb2.Applied,),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    burst=workload.burst,
    smallest=workload.smallest,
    smallest_in_words="the account is opened, and then interest may race a withdrawal",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Execute"}),
    figures=figures.figures,
    measures=figures.measures,
)

ALGORITHM = Algorithm(
    name="active-replication",
    title="Active replication with voting",
    problem=BANK,
    service=active_replication_pb2.DESCRIPTOR.services_by_name["Replica"],
    model=Model(
        topology=partial(led_by_first, first="sequencer", others="replica"),
        topology_name="one sequencer",
        tolerates=frozenset({"byzantine"}),
        max_traitors=checks.most_wrong,
        forgeable=("Answer.result",),
        breaches=lambda scenario: [] if scenario.params["ordered"] else ["no total order"],
    ),
    cost="2N−1 per operation",
    properties=(
        checks.TOTAL_ORDER,
        checks.INTEGRITY,
        checks.RIGHT_ANSWER,
        checks.VOTING,
        checks.LIVENESS,
        message_cost("2N−1 messages per operation", _allowance),
    ),
    settle_s=lambda scenario: 5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search_nodes=(3, 5),
    search_runs={"calm": 100, "reordered": 500, "stalled": 140},
    stragglers=True,
    formula=_COST,
)
