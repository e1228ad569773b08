"""Active replication: every replica applies every operation, and a front end takes their vote."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean

from partita.kit import (
    Algorithm,
    Display,
    Formula,
    History,
    Model,
    Parameters,
    Problem,
    Search,
    formula_cost,
)
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.bank import checks
from partita.problems.bank.operations import operations_of
from partita.problems.bank.workload import BankWorkload
from partita.v1.bank import active_replication_pb2, bank_pb2
from partita.v1.bank.bank_pb2 import Applied

_FORMULA = Formula(
    "2N−1",
    "operation",
    lambda history: len(history.calls()),
    lambda scenario: {"Submit": 1, **dict.fromkeys(["Ordered", "Answer"], len(scenario.nodes) - 1)},
    "the sequencer's own client needs no Submit.",
)


class Params(Parameters):
    ordered: bool = True
    """If false, a variant of the reference applies operations as they arrive, in no total order."""


def _figures(history: History) -> Iterator[Figure]:
    for report in history.reports(Applied):
        balance = report.message.result.balance
        yield Phase(report.at, report.node, f"balance {balance}")
        yield Reading("Balance", f"node {report.node}", report.time, balance)
    for execution in operations_of(history).by_id.values():
        yield Caption(execution.call.at, execution.summary)
        for at, outcome in execution.votes.values():
            is_wrong = execution.right not in (None, outcome)
            yield Caption(at, f"{outcome} is wrong" if is_wrong else str(outcome))


def _measures(history: History) -> dict[str, float]:
    wrong = 0
    for each in operations_of(history).by_id.values():
        wrong += sum(each.right not in (None, vote.outcome) for vote in each.votes.values())
    found: dict[str, float] = {"wrong answers heard": wrong}
    if times_s := [returned.took_s for returned in history.returns()]:
        found["call time (ms)"] = 1000 * fmean(times_s)
    return found


BANK = Problem(
    name="replicated-bank",
    service=bank_pb2.DESCRIPTOR.services_by_name["Bank"],
    workload=BankWorkload,
    handout=files.problem(__file__),
    reports=(Applied,),
    waits_in=frozenset({"Execute"}),
    display=Display(_figures, _measures),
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
    settle_s=5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=_FORMULA,
    search=Search(
        nodes=(3, 5), runs={"calm": 100, "reordered": 500, "stalled": 140}, stragglers=True
    ),
)
