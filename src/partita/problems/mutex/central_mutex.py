from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from partita.engine.history import History
from partita.engine.settings import Settings, Word
from partita.engine.spec import Algorithm, Finding, Model, Property
from partita.model.topology import Topology, full_mesh
from partita.model.trace import Abort, Deliver, Return
from partita.model.units import plural
from partita.problems import files
from partita.problems.mutex import checks
from partita.problems.mutex.problem import MUTEX, settle_s
from partita.v1.mutex import central_mutex_pb2


class Params(Settings):
    policy: Annotated[Literal["arrival", "priority"], Word] = "arrival"


def _first_coordinates(ids: Sequence[int]) -> Topology:
    roles = dict.fromkeys(ids, "client") | {ids[0]: "coordinator"}
    return replace(full_mesh(ids), roles=roles)


def _overtaken(history: History) -> Finding | None:
    """The coordinator's own client needs no message, so its place in line cannot be seen."""
    coordinator = history.scenario.nodes[0]
    waiting: dict[int, int] = {}
    victim, overtakers = None, list[int]()
    for position, event in history.merged(Deliver, Return, Abort):
        if isinstance(event, Deliver):
            send = history.sends.get(event.message)
            if send and send.type == "Request" and send.node != event.node == coordinator:
                waiting.setdefault(send.node, position)
        elif isinstance(event, Abort):
            waiting.pop(event.node, None)
        elif isinstance(event, Return) and event.rpc == "Acquire" and event.node in waiting:
            if victim is None and event.node != (first := next(iter(waiting))):
                victim = first, waiting[first]
            if victim and event.node == victim[0]:
                break
            if victim:
                overtakers.append(position)
            del waiting[event.node]
    if victim is None:
        return None
    return Finding(
        f"the Request of node {victim[0]} reached the coordinator first, "
        f"but {plural(len(overtakers), 'later Request')} got the lock before it",
        (victim[1], overtakers[0]),
    )


ALGORITHM = Algorithm(
    name="central-mutex",
    title="Mutual exclusion with a coordinator",
    problem=MUTEX,
    service=central_mutex_pb2.DESCRIPTOR.services_by_name["CentralMutex"],
    model=Model(topology=_first_coordinates, topology_name="one coordinator"),
    cost="3 per entry",
    properties=(
        checks.MUTUAL_EXCLUSION,
        checks.LIVENESS,
        Property("ordering", "Nodes enter as their Requests reached the coordinator.", _overtaken),
        checks.cost_per_entry("3", lambda n: 3),
    ),
    settle_s=settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
)
