"""A lock that one coordinator grants, in the order in which Requests reach it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    History,
    Model,
    NotJudged,
    Parameters,
    Word,
    safety,
)
from partita.kit.programs import surely_before, unless_busy
from partita.kit.text import plural
from partita.kit.topology import first_coordinates
from partita.kit.trace import Abort, Deliver, Invoke, Return, Send, Serve
from partita.problems import files
from partita.problems.mutex import checks
from partita.problems.mutex.problem import MUTEX, settle_s
from partita.v1.mutex import central_mutex_pb2


class Params(Parameters):
    policy: Annotated[Literal["arrival", "priority"], Word] = "arrival"
    """Or `priority`, for a fixed order of the nodes, which can starve one."""


@dataclass
class _Place:
    """A node's place in the coordinator's queue."""

    node: int
    at: int
    entries_before: int
    """How often nodes other than the coordinator had entered by then."""
    by_request: bool
    """Whether a Request marks it. The coordinator's own client may join the queue without one."""
    joined_at_once: bool = True
    """False if a thread of a plain gRPC node may have put it in the queue only much later."""

    def is_ahead_of(self, other: "_Place", history: History) -> bool:
        both_marked = self.by_request and other.by_request
        # Two entries of other nodes show that the coordinator has read all that came before them.
        long_before = other.entries_before >= self.entries_before + 2
        return (
            self.joined_at_once
            and (both_marked or long_before)
            and surely_before(history, self.at, other.at)
        )


class _Entry(NamedTuple):
    """A node got the lock."""

    at: int
    place: _Place
    queue: list[_Place]
    """The places just before, with its own."""


def _entries(history: History) -> Iterator[_Entry | Finding]:
    """Follows the coordinator's queue. Yields each entry, and each Grant from another node."""
    coordinator = history.nodes[0]
    own_acquires = {
        invoke.call
        for _, invoke in history.all(Invoke)
        if invoke.node == coordinator and invoke.rpc == "Acquire"
    }
    queue: dict[int, _Place] = {}
    entries = 0
    for at, event in history.merged(Serve, Send, Deliver, Return, Abort):
        if isinstance(event, Send) and event.type == "Grant" and event.node != coordinator:
            text = f"node {event.node} sent a Grant, but the coordinator is node {coordinator}"
            yield Finding(text, (at,))
        elif isinstance(event, Serve) and event.call in own_acquires:
            queue[coordinator] = _Place(
                coordinator, at, entries, by_request=False, joined_at_once=event.certain
            )
        elif isinstance(event, Send) and event.type == "Request" and event.node == coordinator:
            queue.pop(coordinator, None)  # Its place is where this arrives.
        elif isinstance(event, Deliver) and event.node == coordinator:
            send = history.send_by_number.get(event.message)
            if not send or send.type != "Request":
                continue
            if send.node not in queue or not queue[send.node].by_request:
                queue.pop(send.node, None)
                queue[send.node] = _Place(send.node, at, entries, by_request=True)
        elif isinstance(event, Abort):
            queue.pop(event.node, None)
        elif isinstance(event, Return) and event.rpc == "Acquire" and event.node in queue:
            yield _Entry(at, queue[event.node], list(queue.values()))
            del queue[event.node]
            if event.node != coordinator:
                entries += 1


def _has_sure_order(queue: list[_Place], history: History) -> bool:
    """Returns True if the queue holds two requests of which one surely came first."""
    if len(queue) < 2:
        return False
    return not history.of_program or surely_before(history, queue[0].at, queue[-1].at)


@unless_busy
@safety("ordering")
def arrival_order(history: History) -> CheckResult:
    """Nodes enter as their Requests reached the coordinator."""
    overtaken: _Place | None = None
    overtakers: list[_Entry] = []
    tested = False
    for entry in _entries(history):
        if isinstance(entry, Finding):
            return entry
        tested = tested or _has_sure_order(entry.queue, history)
        if entry.place is overtaken:
            break
        if overtaken is None:
            first_two = [place for place in entry.queue[:3] if place is not entry.place][:2]
            ahead = (place for place in first_two if place.is_ahead_of(entry.place, history))
            overtaken = next(ahead, None)
        if overtaken and overtaken.at < entry.place.at:
            overtakers.append(entry)
    if overtaken and overtakers:
        first, *more = overtakers
        others = f", and so did {plural(len(more), 'more later request')}" if more else ""
        return Finding(
            f"node {overtaken.node} reached the coordinator first, but node {first.place.node} got "
            f"the lock before it{others}",
            (overtaken.at, first.at),
        )
    if tested:
        return None
    if history.of_program:
        return NotJudged("no two waiting requests came so far apart that their order is sure")
    return NotJudged("no two requests waited at the same time")


_FORMULA = checks.per_entry(
    "3",
    ("Request", "Grant", "Release"),
    lambda n: 1,
    remark="the coordinator's own entries are free, so equal turns average 3(N−1)/N.",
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
        arrival_order,
        checks.cost_within(_FORMULA),
    ),
    settle_s=settle_s,
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=_FORMULA,
    params=Params,
)
