"""Causal multicast: a node holds a message back until it has delivered the message's causes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from partita.kit import Model, Parameters, Scenario, Word, formula_cost
from partita.problems.multicast.order import causal_order, fifo_order
from partita.problems.multicast.problem import MULTICAST, SEARCH, multicast_algorithm, per_multicast
from partita.problems.multicast.promptness import promptness
from partita.problems.multicast.reliability import integrity, validity
from partita.problems.multicast.workload import MulticastWorkload
from partita.v1.multicast import causal_multicast_pb2


class Params(Parameters):
    delivery: Annotated[Literal["conservative", "optimistic"], Word] = "conservative"
    """With `optimistic`, a variant of the reference delivers on arrival, which breaks the order."""


class CausalWorkload(MulticastWorkload):
    tests_promptness: ClassVar[bool] = True


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["delivery"] == "optimistic":
        yield "optimistic delivery"


_FORMULA = per_multicast("N−1", lambda n: {"Data": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    title="Causal multicast (CBCAST)",
    problem=replace(MULTICAST, workload=CausalWorkload),
    proto=causal_multicast_pb2.DESCRIPTOR,
    model=Model(breaches=_breaches),
    formula=_FORMULA,
    properties=(integrity, fifo_order, causal_order, validity, promptness, formula_cost(_FORMULA)),
    params=Params,
    search=replace(SEARCH, favoured_nodes=3, runs={"reordered": 2_500, "stalled": 300}),
)
