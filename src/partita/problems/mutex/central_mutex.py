from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Literal

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    History,
    Model,
    NotJudged,
    Property,
    Settings,
    Word,
)
from partita.kit.programs import surely_before, unless_busy
from partita.kit.text import plural
from partita.kit.topology import first_coordinates
from partita.kit.trace import Abort, Deliver, Invoke, Return, Send, Serve
from partita.problems import files
from partita.problems.mutex import checks
from partita.problems.mutex.problem import MUTEX, settle_s
from partita.v1.mutex import central_mutex_pb2


class Params(Settings):
    policy: Annotated[Literal["arrival", "priority"], Word] = "arrival"
    """Or `priority`, for a fixed order of the nodes, which can starve one."""


@dataclass
class _Place:
    """A node's place in the line."""

    node: int
    position: int
    entries_before: int
    exact: bool
    """A Request marks it. The coordinator's own client may join the line without one."""
    joined: bool = True
    """False if a thread of a plain gRPC node may have put it in line only much later."""
    overtakers: list[tuple[int, int]] = field(default_factory=list)

    def is_ahead_of(self, later: "_Place", history: History) -> bool:
        # Two entries of other nodes show that the coordinator has read all that came before them.
        certain = (self.exact and later.exact) or later.entries_before >= self.entries_before + 2
        return self.joined and certain and surely_before(history, self.position, later.position)


def _overtaken(history: History) -> CheckResult:
    coordinator, entries = history.scenario.nodes[0], 0
    own_acquires = {
        e.call for _, e in history.all(Invoke) if e.node == coordinator and e.rpc == "Acquire"
    }
    line: dict[int, _Place] = {}
    victim: _Place | None = None
    queued = False
    for position, event in history.merged(Serve, Send, Deliver, Return, Abort):
        if isinstance(event, Send) and event.type == "Grant" and event.node != coordinator:
            message = f"node {event.node} sent a Grant, but the coordinator is node {coordinator}"
            return Finding(message, (position,))
        if isinstance(event, Serve) and event.call in own_acquires:
            line[coordinator] = _Place(coordinator, position, entries, False, event.certain)
        elif isinstance(event, Send) and event.type == "Request" and event.node == coordinator:
            line.pop(coordinator, None)  # Its place is where this arrives.
        elif isinstance(event, Deliver) and event.node == coordinator:
            send = history.send_by_number.get(event.message)
            known = line.get(send.node) if send else None
            if send and send.type == "Request" and not (known and known.exact):
                line.pop(send.node, None)
                line[send.node] = _Place(send.node, position, entries, exact=True)
        elif isinstance(event, Abort):
            line.pop(event.node, None)
        elif isinstance(event, Return) and event.rpc == "Acquire" and event.node in line:
            head, *behind = line.values()
            if behind and history.of_program:
                queued = queued or surely_before(history, head.position, behind[-1].position)
            elif behind:
                queued = True
            if event.node != coordinator:
                entries += 1
            if (entering := line.pop(event.node)) is victim:
                break
            first_two = islice(line.values(), 2)
            victim = victim or next(
                (p for p in first_two if p.is_ahead_of(entering, history)), None
            )
            if victim and victim.position < entering.position:
                victim.overtakers.append((event.node, position))
    if victim is None or not victim.overtakers:
        if not queued and history.of_program:
            return NotJudged("no two waiting requests came so far apart that their order is sure")
        return None if queued else NotJudged("no two requests waited at the same time")
    (first, position), more = victim.overtakers[0], len(victim.overtakers) - 1
    others = f", and so did {plural(more, 'more later request')}" if more else ""
    return Finding(
        f"node {victim.node} reached the coordinator first, but node {first} got the lock "
        f"before it{others}",
        (victim.position, position),
    )


ALGORITHM = Algorithm(
    name="central-mutex",
    title="Mutual exclusion with a coordinator",
    problem=MUTEX,
    service=central_mutex_pb2.DESCRIPTOR.services_by_name["CentralMutex"],
    model=Model(topology=first_coordinates, topology_name="one coordinator"),
    cost="3 per entry",
    properties=(
        checks.MUTUAL_EXCLUSION,
        checks.LIVENESS,
        unless_busy(
            Property(
                "ordering", "Nodes enter as their Requests reached the coordinator.", _overtaken
            )
        ),
        checks.cost_per_entry("3", lambda n: 3),
    ),
    settle_s=settle_s,
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=checks.per_entry(
        "3",
        ("Request", "Grant", "Release"),
        lambda n: 1,
        "the coordinator's own entries are free, so equal turns average 3(N−1)/N.",
    ),
    params=Params,
)
