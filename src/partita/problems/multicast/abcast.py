from partita.kit import Model
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import TOTAL_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.problems.multicast.traffic import with_token
from partita.v1.multicast import abcast_pb2

_COST = per_multicast("3(N−1)", lambda n: dict.fromkeys(("Data", "Proposal", "Final"), n - 1))

ALGORITHM = multicast_algorithm(
    __file__,
    "Total order by agreed stamps (ABCAST)",
    abcast_pb2.DESCRIPTOR,
    Model(),
    _COST,
    (INTEGRITY, TOTAL_ORDER, VALIDITY, within(_COST)),
    measures=with_token,
    telling_nodes=3,
)
