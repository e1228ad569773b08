from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Formula, History, Model, Problem, Settings, message_cost
from partita.kit.programs import unless_busy
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.generals import checks, figures, oral_checks, rounds, workload
from partita.problems.generals.agreements import agreements_of
from partita.v1.generals import byzantine_generals_pb2, generals_pb2

_SUM = "(N−1) + (N−1)(N−2) + … in f+1 terms"
_COST = Formula(
    _SUM,
    "agreement",
    lambda history: len(agreements_of(history)),
    lambda scenario: {"Relay": rounds.cost(scenario)},
    "a retreat need not be sent.",
)


class Params(Settings):
    f: Annotated[int, Field(ge=0, le=9)] | None = None
    """The traitors to outlast, in f+1 rounds. By default the most that N ≥ 3f+1 allows within
    20,000 messages, and at least 1. Nodes always get a number."""


def _allowance(history: History) -> tuple[int, str]:
    count, scenario = _COST.units(history), history.scenario
    size = f"{plural(len(scenario.nodes), 'general')} with f = {rounds.f_of(scenario)}"
    return count * rounds.cost(scenario), f"{plural(count, 'agreement')} among {size}"


def _too_large(history: History) -> str | None:
    if (cost := rounds.cost(history.scenario)) <= rounds.MOST_MESSAGES:
        return None
    return f"one agreement would take {cost:,} messages, and the limit is {rounds.MOST_MESSAGES:,}"


GENERALS = Problem(
    name="byzantine-agreement",
    service=generals_pb2.DESCRIPTOR.services_by_name["General"],
    reports=(),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="one agreement, on attack or on retreat",
    handout=Path(__file__).with_name("problem.md"),
    local_calls=frozenset({"Command", "EndRound", "Decide"}),
    figures=figures.figures,
    measures=figures.measures,
    stranded=_too_large,
)

ALGORITHM = Algorithm(
    name="byzantine-generals",
    title="Byzantine generals with oral messages",
    problem=GENERALS,
    service=byzantine_generals_pb2.DESCRIPTOR.services_by_name["OralMessages"],
    model=Model(
        topology=partial(led_by_first, first="commander", others="lieutenant"),
        topology_name="full mesh in rounds",
        tolerates=frozenset({"byzantine"}),
        min_nodes=2,
        max_traitors=rounds.most_traitors,
        forgeable=("Relay.attack",),
    ),
    cost=f"{_SUM}: 9 for N = 4 and f = 1, 156 for N = 7 and f = 2",
    properties=(
        # A round ends once its messages have been handed over, which is before a thread has run.
        unless_busy(checks.AGREEMENT),
        unless_busy(checks.VALIDITY),
        unless_busy(oral_checks.RELAYING),
        unless_busy(oral_checks.MAJORITY),
        checks.TERMINATION,
        message_cost(f"{_SUM} per agreement", _allowance),
    ),
    settle_s=lambda scenario: 5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {}, {}, {"f": 1}),
    derived_params=lambda scenario: {"f": rounds.f_of(scenario)},
    search_nodes=(4, 8),
    search_runs={"calm": 60, "reordered": 200, "stalled": 80},
    formula=_COST,
)
