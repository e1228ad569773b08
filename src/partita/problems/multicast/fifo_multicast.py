from partita.kit import Model
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import FIFO_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.v1.multicast import fifo_multicast_pb2

_COST = per_multicast("N−1", lambda n: {"Data": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    "FIFO multicast (FBCAST)",
    fifo_multicast_pb2.DESCRIPTOR,
    Model(),
    _COST,
    (INTEGRITY, FIFO_ORDER, VALIDITY, within(_COST)),
)
