"""Lamport's lock: every node keeps a copy of one queue of Requests, ordered by timestamp."""

from partita.kit import Algorithm, Model
from partita.problems import files
from partita.problems.mutex import checks
from partita.problems.mutex.problem import MUTEX, settle_s
from partita.v1.mutex import lamport_mutex_pb2

_FORMULA = checks.per_entry("3(N−1)", ("Request", "Ack", "Release"), lambda n: n - 1)

ALGORITHM = Algorithm(
    name="lamport-mutex",
    title="Lamport's mutual exclusion",
    problem=MUTEX,
    service=lamport_mutex_pb2.DESCRIPTOR.services_by_name["LamportMutex"],
    model=Model(fifo=True),
    cost="3(N−1) per entry",
    properties=(
        checks.MUTUAL_EXCLUSION,
        checks.LIVENESS,
        checks.timestamp_order(lamport_mutex_pb2.Request),
        checks.cost_within(_FORMULA),
    ),
    settle_s=settle_s,
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=_FORMULA,
)
