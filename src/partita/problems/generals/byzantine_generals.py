"""The Byzantine generals problem, and its solution with oral messages, OM(f)."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from partita.kit import (
    Algorithm,
    Display,
    Field,
    Formula,
    History,
    Model,
    Parameters,
    Problem,
    Scenario,
    Search,
    formula_cost,
)
from partita.kit.figures import Caption, Figure, Phase, means
from partita.kit.programs import unless_busy
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.generals import checks, oral_checks
from partita.problems.generals.agreements import agreements_of, order_name
from partita.problems.generals.oral_checks import votes_on
from partita.problems.generals.rounds import f_of, messages_per_agreement, most_traitors
from partita.problems.generals.workload import GeneralsWorkload
from partita.v1.generals import byzantine_generals_pb2, generals_pb2

_FORMULA = Formula(
    "(N−1) + (N−1)(N−2) + … in f+1 terms",
    "agreement",
    lambda history: len(agreements_of(history)),
    lambda scenario: {"Relay": messages_per_agreement(scenario)},
    "a retreat need not be sent.",
)


class Params(Parameters):
    f: Annotated[int, Field(ge=0, le=9)] | None = None
    """The traitors to outlast, in f+1 rounds. By default the most that N ≥ 3f+1 allows within
    20,000 messages, and at least 1. Nodes always get a number."""

    @classmethod
    def derived(cls, scenario: Scenario) -> Mapping[str, Any]:
        return {"f": f_of(scenario)}


def _describe_run(history: History, agreements: int) -> str:
    size = f"{plural(len(history.nodes), 'general')} with f = {f_of(history.scenario)}"
    return f"{plural(agreements, 'agreement')} among {size}"


def figures(history: History) -> Iterator[Figure]:
    commander, *lieutenants = history.nodes
    for agreement in agreements_of(history):
        order = agreement.order
        yield Phase(order.at, commander, f"orders {order_name(order.attack)}", strong=True)
        yield from (Phase(order.at, node, "round 1") for node in lieutenants)
        for (node, round), announcement in agreement.announced.items():
            if node != commander:
                yield Phase(announcement.at, node, f"round {round}")
        for node, decision in agreement.decisions.items():
            text = f"{order_name(decision.attack)}s"
            yield Phase(decision.at, node, text, strong=agreement.is_loyal(node))
            votes = votes_on((commander,), node, agreement, lieutenants, f_of(history.scenario))
            yield Caption(decision.at, f"{votes.count(True)} of {len(votes)} for attack")


def measures(history: History) -> dict[str, float]:
    unanimity = (
        100 if len({value.attack for value in each.loyal_decisions.values()}) == 1 else 0
        for each in agreements_of(history)
    )
    return {
        "rounds": f_of(history.scenario) + 1,
        **means({"loyal lieutenants agree (%)": unanimity}),
    }


GENERALS = Problem(
    name="byzantine-agreement",
    service=generals_pb2.DESCRIPTOR.services_by_name["General"],
    workload=GeneralsWorkload,
    handout=files.problem(__file__),
    display=Display(figures, measures),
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
        max_traitors=most_traitors,
        forgeable=("Relay.attack",),
    ),
    cost=f"{_FORMULA.text}: 9 for N = 4 and f = 1, 156 for N = 7 and f = 2",
    formula=_FORMULA,
    properties=(
        # A round ends once its messages have been handed over, which is before a thread has run.
        unless_busy(checks.loyal_generals_agree),
        unless_busy(checks.validity),
        unless_busy(oral_checks.relaying),
        unless_busy(oral_checks.majority),
        checks.termination,
        formula_cost(_FORMULA, limit=f"{_FORMULA.text} per agreement", describe=_describe_run),
    ),
    settle_s=5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        nodes=(4, 8),
        params=({}, {}, {}, {"f": 1}),
        runs={"calm": 60, "reordered": 200, "stalled": 80},
    ),
)
