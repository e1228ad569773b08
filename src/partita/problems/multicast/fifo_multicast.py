"""FIFO multicast: each node delivers an origin's messages in the order in which they were sent."""

from partita.kit import Model, formula_cost
from partita.problems.multicast.order import fifo_order
from partita.problems.multicast.problem import multicast_algorithm, per_multicast
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast import fifo_multicast_pb2

_FORMULA = per_multicast("N−1", lambda n: {"Data": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    title="FIFO multicast (FBCAST)",
    proto=fifo_multicast_pb2.DESCRIPTOR,
    model=Model(),
    formula=_FORMULA,
    properties=(integrity, fifo_order, validity, formula_cost(_FORMULA)),
)
