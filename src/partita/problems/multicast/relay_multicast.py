from partita.kit import Model
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import AGREEMENT, INTEGRITY, VALIDITY
from partita.v1.multicast import relay_multicast_pb2

_COST = per_multicast("N(N−1)", lambda n: {"Data": n * (n - 1)})

ALGORITHM = multicast_algorithm(
    __file__,
    "All-or-none multicast by relaying",
    relay_multicast_pb2.DESCRIPTOR,
    Model(tolerates=frozenset({"crash"})),
    _COST,
    (INTEGRITY, VALIDITY, AGREEMENT, within(_COST)),
    search_nodes=(3, 5),
    search_runs={"calm": 100, "reordered": 400, "crashes": 1_200},
    crash_chains=True,
)
