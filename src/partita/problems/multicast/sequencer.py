from partita.kit import Model
from partita.kit.topology import first_coordinates
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import TOTAL_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.problems.multicast.traffic import with_token
from partita.v1.multicast import sequencer_pb2

_COST = per_multicast("2(N−1)", lambda n: {"Data": n - 1, "Order": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    "Total order by a sequencer",
    sequencer_pb2.DESCRIPTOR,
    Model(topology=first_coordinates, topology_name="full mesh with one coordinator"),
    _COST,
    (INTEGRITY, TOTAL_ORDER, VALIDITY, within(_COST)),
    cost="at most 2(N−1) per multicast",
    measures=with_token,
)
