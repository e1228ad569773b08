from collections.abc import Iterator

from partita.kit import Model, Scenario
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import CAUSAL_ORDER, FIFO_ORDER, TOTAL_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.problems.multicast.traffic import with_token
from partita.v1.multicast import lamport_multicast_pb2


def _breaches(scenario: Scenario) -> Iterator[str]:
    if (withhold := scenario.workload.withhold) and withhold.reorder:
        yield "a reordered multicast"


_COST = per_multicast("N²−1", lambda n: {"Data": n - 1, "Ack": n * (n - 1)})

ALGORITHM = multicast_algorithm(
    __file__,
    "Lamport's totally ordered multicast",
    lamport_multicast_pb2.DESCRIPTOR,
    Model(fifo=True, breaches=_breaches),
    _COST,
    (INTEGRITY, TOTAL_ORDER, FIFO_ORDER, CAUSAL_ORDER, VALIDITY, within(_COST)),
    measures=with_token,
    telling_nodes=3,
)
