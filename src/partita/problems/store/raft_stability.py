"""The `stability` property: a leader is deposed only if something has gone wrong around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    NotJudged,
    Sent,
    Span,
    in_order,
    kept_if,
    safety,
)
from partita.kit.programs import unless_busy
from partita.kit.quiet import Quiet, Spans, trips
from partita.kit.trace import NODE_MOVES
from partita.problems.store.raft_messages import RaftMessage, all_sends, deliveries
from partita.v1.store.raft_pb2 import AppendEntries, RequestVote

_LEAST_SLACK_S = 0.05
_HARMLESS_DRIFT = 0.01
_AFTERMATH_TIMEOUTS = 5
"""How long after a disturbance a leader may still fall: it steps down, then a follower waits."""
_DEPOSITIONS, _WITHIN_TIMEOUTS = 3, 30
"""A stall that nobody recorded can end one reign, so only several close together count."""


@dataclass
class _Reign:
    """A term's leader, from when a follower first heard from it until any node left that term."""

    term: int
    leader: int
    followers: set[int]
    began_s: float
    ended_s: float
    deposed_by: Sent[RaftMessage] | None = None
    """The RequestVote that ended it, if that came from the leader or from one of its followers."""


def _reigns(history: History) -> list[_Reign]:
    reigns: list[_Reign] = []
    current: _Reign | None = None
    latest_term = 0
    events: list[Sent[RaftMessage] | Delivered[AppendEntries]] = in_order(
        all_sends(history), deliveries(history, AppendEntries)
    )
    for event in events:
        if isinstance(event, Delivered):
            if event.message.term == latest_term:
                if not current:
                    end_s = history.events[-1].time
                    current = _Reign(latest_term, event.sender, set(), event.time, end_s)
                    reigns.append(current)
                current.followers.add(event.node)
        elif event.message.term > latest_term:
            latest_term = event.message.term
            if current:
                current.ended_s = event.time
                involved = event.node == current.leader or event.node in current.followers
                if involved and isinstance(event.message, RequestVote):
                    current.deposed_by = event
                current = None
    return reigns


def _outages(history: History) -> Iterator[tuple[int, Span]]:
    """Yields each stretch in which a node was crashed or paused, after that node."""
    down_since_s: dict[int, float] = {}
    for move in history.faults("crash", "restart", "pause", "resume"):
        if move.node in down_since_s:
            yield move.node, (down_since_s.pop(move.node), move.time)
        if not move.fault.mends:
            down_since_s[move.node] = move.time
    for node, since_s in down_since_s.items():
        yield node, (since_s, inf)


class _Disturbances:
    """The times at which a fault, a lost or slow message or a stall could have cost a heartbeat."""

    def __init__(self, history: History) -> None:
        params = history.params
        quick_s = (params["election_timeout"] - params["heartbeat"]) / 2
        self._outages = list(_outages(history))
        self._size = len(history.nodes)
        self._spans = Spans([*self._faults(history, quick_s), *self._messages(history, quick_s)])
        # A program also waits for empty replies and for its channels, and the trace shows neither.
        self._quiet = Quiet(history, quick_s) if history.of_program else None

    def is_undisturbed(self, leader: int, since_s: float, until_s: float) -> bool:
        """Returns True if that time had no disturbance, and the leader and a majority were up."""
        if self._spans.overlap(since_s, until_s):
            return False
        if self._quiet and not self._quiet.between(since_s, until_s):
            return False
        down = {node for node, (start_s, end_s) in self._outages if start_s <= until_s <= end_s}
        return leader not in down and 2 * len(down) < self._size

    @staticmethod
    def _faults(history: History, quick_s: float) -> Iterator[Span]:
        """Yields the faults of nodes. One on a link counts through the messages that it meets."""
        offsets_s: dict[int | None, float] = {}
        for injected in history.faults():
            fault, time_s = injected.fault, injected.time
            if fault.clock:
                jump_s = abs(fault.clock.offset_s - offsets_s.get(fault.node, 0))
                offsets_s[fault.node] = fault.clock.offset_s
                if abs(fault.clock.drift) > _HARMLESS_DRIFT:
                    yield time_s, inf
                elif jump_s > quick_s / 2:  # A clock that is set back holds a deadline up so long.
                    yield time_s, time_s + jump_s
            elif fault.kind == "byzantine":
                yield time_s, inf
            elif fault.node and fault.kind in NODE_MOVES:
                yield time_s, time_s
        yield from ((stall.time - stall.seconds, stall.time) for stall in history.stalls)

    @staticmethod
    def _messages(history: History, quick_s: float) -> Iterator[Span]:
        """Yields the trips of lost and slow messages. One to a crashed node counts only if slow."""
        end_s = history.events[-1].time
        for trip in trips(history):
            lost = trip.dropped not in (None, "crashed")
            if lost or min(trip.ended_s, end_s) - trip.sent_s > quick_s:
                yield trip.sent_s, trip.ended_s


def _room_for_a_heartbeat(history: History) -> str | None:
    params = history.params
    if params["election_timeout"] - params["heartbeat"] < _LEAST_SLACK_S:
        return "election_timeout is so close to heartbeat that a real timer's jitter ends a reign"
    return None


@unless_busy
@safety("stability", needs=(_room_for_a_heartbeat,))
def stability(history: History) -> CheckResult:
    """While a leader and a majority are up, and no message is lost or slow, neither the leader
    nor a node that follows it stands for election."""
    timeout_s = history.params["election_timeout"]
    if not (reigns := _reigns(history)):
        return NotJudged("no node followed a leader")
    disturbances = _Disturbances(history)
    needless: list[Sent[RaftMessage]] = []
    for reign in reigns:
        since_s = reign.ended_s - _AFTERMATH_TIMEOUTS * timeout_s
        if reign.deposed_by and disturbances.is_undisturbed(reign.leader, since_s, reign.ended_s):
            needless.append(reign.deposed_by)
            if len(needless) < _DEPOSITIONS:
                continue
            within_s = reign.ended_s - needless[-_DEPOSITIONS].time
            if within_s < _WITHIN_TIMEOUTS * timeout_s:
                return Finding(
                    f"{_DEPOSITIONS} leaders were deposed within {within_s:.1f}s, though no "
                    f"message was lost or slow. The last was node {reign.leader}, in term "
                    f"{reign.term}, by node {reign.deposed_by.node}. A leader must send "
                    "heartbeats, and each must set the follower's timer anew",
                    tuple(request.at for request in needless[-_DEPOSITIONS:]),
                )
    if needless:
        return NotJudged("a leader was deposed with no cause in sight, but too seldom to be sure")
    outlasted = any(_outlasted_timers(reign, disturbances, 2 * timeout_s) for reign in reigns)
    return kept_if(outlasted, "no leader had two election timeouts without a disturbance")


def _outlasted_timers(reign: _Reign, disturbances: _Disturbances, longest_s: float) -> bool:
    """Returns True if the reign had an undisturbed stretch as long as any follower's timer."""
    stretches = int((reign.ended_s - reign.began_s) / longest_s)
    ends_s = (reign.ended_s - count * longest_s for count in range(stretches))
    return any(
        disturbances.is_undisturbed(reign.leader, end_s - longest_s, end_s) for end_s in ends_s
    )
