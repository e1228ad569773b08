"""Total order by a sequencer: one coordinator numbers all messages."""

from partita.kit import Display, Model, formula_cost
from partita.kit.topology import first_coordinates
from partita.problems.multicast.order import total_order
from partita.problems.multicast.problem import (
    messages_with_token,
    multicast_algorithm,
    per_multicast,
)
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast import sequencer_pb2

_FORMULA = per_multicast("2(N−1)", lambda n: {"Data": n - 1, "Order": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    title="Total order by a sequencer",
    proto=sequencer_pb2.DESCRIPTOR,
    model=Model(topology=first_coordinates, topology_name="full mesh with one coordinator"),
    formula=_FORMULA,
    cost="at most 2(N−1) per multicast",
    properties=(integrity, total_order, validity, formula_cost(_FORMULA)),
    display=Display(measures=messages_with_token),
)
