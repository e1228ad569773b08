"""Lamport's total order: messages are delivered by timestamp, once all nodes have acknowledged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from partita.kit import Display, Model, Scenario, formula_cost
from partita.problems.multicast.order import causal_order, fifo_order, total_order
from partita.problems.multicast.problem import (
    MULTICAST,
    SEARCH,
    messages_with_token,
    multicast_algorithm,
    per_multicast,
)
from partita.problems.multicast.reliability import integrity, validity
from partita.problems.multicast.workload import MulticastWorkload
from partita.v1.multicast import lamport_multicast_pb2


class LamportWorkload(MulticastWorkload):
    fifo_links: ClassVar[bool] = True


def _breaches(scenario: Scenario) -> Iterator[str]:
    if (withhold := scenario.workload.withhold) and withhold.reorder:
        yield "a reordered multicast"


_FORMULA = per_multicast("N²−1", lambda n: {"Data": n - 1, "Ack": n * (n - 1)})

ALGORITHM = multicast_algorithm(
    __file__,
    title="Lamport's totally ordered multicast",
    problem=replace(MULTICAST, workload=LamportWorkload),
    proto=lamport_multicast_pb2.DESCRIPTOR,
    model=Model(fifo=True, breaches=_breaches),
    formula=_FORMULA,
    properties=(integrity, total_order, fifo_order, causal_order, validity, formula_cost(_FORMULA)),
    display=Display(measures=messages_with_token),
    search=replace(SEARCH, favoured_nodes=3),
)
