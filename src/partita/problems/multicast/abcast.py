"""ABCAST: the origin collects a proposed stamp from every node, and announces the highest."""

from dataclasses import replace

from partita.kit import Display, Model, formula_cost
from partita.problems.multicast.order import total_order
from partita.problems.multicast.problem import (
    SEARCH,
    messages_with_token,
    multicast_algorithm,
    per_multicast,
)
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast import abcast_pb2

_FORMULA = per_multicast("3(N−1)", lambda n: {"Data": n - 1, "Proposal": n - 1, "Final": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    title="Total order by agreed stamps (ABCAST)",
    proto=abcast_pb2.DESCRIPTOR,
    model=Model(),
    formula=_FORMULA,
    properties=(integrity, total_order, validity, formula_cost(_FORMULA)),
    display=Display(measures=messages_with_token),
    search=replace(SEARCH, favoured_nodes=3),
)
