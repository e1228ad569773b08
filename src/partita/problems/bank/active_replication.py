"""Active replication: every replica applies every operation, and a front end takes their vote."""

from functools import partial
from pathlib import Path

from partita.kit import (
    Algorithm,
    Display,
    Formula,
    Model,
    Parameters,
    Problem,
    Search,
    formula_cost,
)
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.bank import checks, figures
from partita.problems.bank.workload import BankWorkload
from partita.v1.bank import active_replication_pb2, bank_pb2

_FORMULA = Formula(
    "2N−1",
    "operation",
    lambda history: len(history.calls()),
    lambda scenario: {"Submit": 1, **dict.fromkeys(["Ordered", "Answer"], len(scenario.nodes) - 1)},
    "the sequencer's own client needs no Submit.",
)


class Params(Parameters):
    ordered: bool = True
    """If false, the reference applies operations as they arrive, to show what total order buys."""


BANK = Problem(
    name="replicated-bank",
    service=bank_pb2.DESCRIPTOR.services_by_name["Bank"],
    workload=BankWorkload,
    handout=Path(__file__).with_name("problem.md"),
    reports=(bank_pb2.Applied,),
    waits_in=frozenset({"Execute"}),
    display=Display(figures.figures, figures.measures),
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
        checks.total_order,
        checks.integrity,
        checks.right_answer,
        checks.voting,
        checks.all_finish,
        formula_cost(_FORMULA),
    ),
    settle_s=lambda scenario: 5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=_FORMULA,
    search=Search(
        nodes=(3, 5),
        runs={"calm": 100, "reordered": 500, "stalled": 140},
        stragglers=True,
    ),
)
