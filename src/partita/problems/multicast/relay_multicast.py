"""All-or-none multicast: every node relays each new message, in case its origin has crashed."""

from dataclasses import replace

from partita.kit import Model, formula_cost
from partita.problems.multicast.problem import SEARCH, multicast_algorithm, per_multicast
from partita.problems.multicast.reliability import agreement, integrity, validity
from partita.v1.multicast import relay_multicast_pb2

_FORMULA = per_multicast("N(N−1)", lambda n: {"Data": n * (n - 1)})

ALGORITHM = multicast_algorithm(
    __file__,
    title="All-or-none multicast by relaying",
    proto=relay_multicast_pb2.DESCRIPTOR,
    model=Model(tolerates=frozenset({"crash"})),
    formula=_FORMULA,
    properties=(integrity, validity, agreement, formula_cost(_FORMULA)),
    search=replace(
        SEARCH,
        nodes=(3, 5),
        runs={"calm": 100, "reordered": 400, "crashes": 1_200},
        crash_chains=True,
    ),
)
