from collections.abc import Iterator
from typing import Annotated, Literal

from partita.kit import Model, Scenario, Settings, Word
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import CAUSAL_ORDER, FIFO_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.promptness import PROMPTNESS
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.v1.multicast import causal_multicast_pb2


class Params(Settings):
    delivery: Annotated[Literal["conservative", "optimistic"], Word] = "conservative"
    """With `optimistic`, the reference delivers on arrival, which breaks the order."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["delivery"] == "optimistic":
        yield "optimistic delivery"


_COST = per_multicast("N−1", lambda n: {"Data": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    "Causal multicast (CBCAST)",
    causal_multicast_pb2.DESCRIPTOR,
    Model(breaches=_breaches),
    _COST,
    (INTEGRITY, FIFO_ORDER, CAUSAL_ORDER, VALIDITY, PROMPTNESS, within(_COST)),
    params=Params,
    telling_nodes=3,
    search_runs={"reordered": 2_500, "stalled": 300},
)
