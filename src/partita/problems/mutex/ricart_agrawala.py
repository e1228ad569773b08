"""Ricart and Agrawala's lock: a node enters once every other has replied to its Request."""

from partita.kit import Algorithm, Model
from partita.problems import files
from partita.problems.mutex import checks
from partita.problems.mutex.problem import MUTEX, settle_s
from partita.v1.mutex import ricart_agrawala_pb2

_FORMULA = checks.per_entry("2(N−1)", ("Request", "Reply"), lambda n: n - 1)

ALGORITHM = Algorithm(
    name="ricart-agrawala",
    title="Ricart–Agrawala mutual exclusion",
    problem=MUTEX,
    service=ricart_agrawala_pb2.DESCRIPTOR.services_by_name["RicartAgrawala"],
    model=Model(),
    cost="2(N−1) per entry",
    properties=(
        checks.MUTUAL_EXCLUSION,
        checks.LIVENESS,
        checks.timestamp_order(ricart_agrawala_pb2.Request),
        checks.cost_within(_FORMULA),
    ),
    settle_s=settle_s,
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=_FORMULA,
)
