"""The `stability` property: a leader is deposed only if something has gone wrong around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, Property, Span
from partita.kit.programs import unless_busy
from partita.kit.quiet import Quiet, Spans, trips
from partita.kit.trace import NODE_MOVES, Inject
from partita.problems.store.raft_trace import Step, steps_of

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
    deposed_by: Step | None = None
    """The RequestVote that ended it, if that came from the leader or from one of its followers."""


def _reigns(history: History) -> list[_Reign]:
    reigns: list[_Reign] = []
    current: _Reign | None = None
    latest_term = 0
    for step in steps_of(history):
        if step.verb == "sends" and step.message.term > latest_term:
            latest_term = step.message.term
            if current:
                current.ended_s = history.events[step.at].time
                involved = step.node == current.leader or step.node in current.followers
                if involved and step.type == "RequestVote":
                    current.deposed_by = step
                current = None
        heard_leader = step.verb == "receives" and step.type == "AppendEntries"
        if heard_leader and step.message.term == latest_term:
            if not current:
                began_s, end_s = history.events[step.at].time, history.events[-1].time
                current = _Reign(latest_term, step.peer, set(), began_s, end_s)
                reigns.append(current)
            current.followers.add(step.node)
    return reigns


class _Disturbances:
    """The times at which a fault, a lost or slow message or a stall could have cost a heartbeat."""

    def __init__(self, history: History) -> None:
        params = history.scenario.params
        quick_s = (params["election_timeout"] - params["heartbeat"]) / 2
        self._down: dict[int, list[Span]] = {}
        self._size = len(history.scenario.nodes)
        self._spans = Spans([*self._faults(history, quick_s), *self._messages(history, quick_s)])
        # A program also waits for empty replies and for its channels, and the trace shows neither.
        self._quiet = Quiet(history, quick_s) if history.of_program else None

    def spared(self, leader: int, since_s: float, until_s: float) -> bool:
        """Whether there was none in that time, with the leader and a majority up."""
        if self._spans.overlap(since_s, until_s):
            return False
        if self._quiet and not self._quiet.between(since_s, until_s):
            return False
        down = [
            node
            for node, spans in self._down.items()
            if any(start_s <= until_s <= end_s for start_s, end_s in spans)
        ]
        return leader not in down and 2 * len(down) < self._size

    def _faults(self, history: History, quick_s: float) -> Iterator[Span]:
        """A fault on a link counts only through the messages that it loses or slows."""
        offsets_s: dict[int | None, float] = {}
        for _, inject in history.all(Inject):
            fault, time_s = inject.fault, inject.time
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
                spans = self._down.setdefault(fault.node, [])
                if spans and spans[-1][1] == inf:
                    spans[-1] = spans[-1][0], time_s
                if not fault.mends:
                    spans.append((time_s, inf))
        yield from ((stall.time - stall.seconds, stall.time) for stall in history.stalls)

    @staticmethod
    def _messages(history: History, quick_s: float) -> Iterator[Span]:
        """The lost and the slow ones. One to a crashed node counts only if it was slow."""
        end_s = history.events[-1].time
        for trip in trips(history):
            lost = trip.dropped not in (None, "crashed")
            if lost or min(trip.ended_s, end_s) - trip.sent_s > quick_s:
                yield trip.sent_s, trip.ended_s


def _needless_elections(history: History) -> CheckResult:
    timeout_s = history.scenario.params["election_timeout"]
    if not (reigns := _reigns(history)):
        return NotJudged("no node followed a leader")
    disturbances = _Disturbances(history)
    needless: list[Step] = []
    for reign in reigns:
        since_s = reign.ended_s - _AFTERMATH_TIMEOUTS * timeout_s
        if reign.deposed_by and disturbances.spared(reign.leader, since_s, reign.ended_s):
            needless.append(reign.deposed_by)
            if len(needless) < _DEPOSITIONS:
                continue
            within_s = reign.ended_s - history.events[needless[-_DEPOSITIONS].at].time
            if within_s < _WITHIN_TIMEOUTS * timeout_s:
                return Finding(
                    f"{_DEPOSITIONS} leaders were deposed within {within_s:.1f}s, though no "
                    f"message was lost or slow. The last was node {reign.leader}, in term "
                    f"{reign.term}, by node {reign.deposed_by.node}. A leader must send "
                    "heartbeats, and each must set the follower's timer anew",
                    tuple(step.at for step in needless[-_DEPOSITIONS:]),
                )
    if needless:
        return NotJudged("a leader was deposed with no cause in sight, but too seldom to be sure")
    if not any(_outlasted_timers(reign, disturbances, 2 * timeout_s) for reign in reigns):
        return NotJudged("no leader had two election timeouts without a disturbance")
    return None


def _outlasted_timers(reign: _Reign, disturbances: _Disturbances, longest_s: float) -> bool:
    """The reign had an undisturbed stretch as long as any follower's timer."""
    stretches = int((reign.ended_s - reign.began_s) / longest_s)
    ends_s = (reign.ended_s - count * longest_s for count in range(stretches))
    return any(disturbances.spared(reign.leader, end_s - longest_s, end_s) for end_s in ends_s)


def _room_for_a_heartbeat(history: History) -> str | None:
    params = history.scenario.params
    if params["election_timeout"] - params["heartbeat"] < _LEAST_SLACK_S:
        return "election_timeout is so close to heartbeat that a real timer's jitter ends a reign"
    return None


STABILITY = unless_busy(
    Property(
        "stability",
        "While a leader and a majority are up, and no message is lost or slow, neither the leader "
        "nor a node that follows it stands for election.",
        _needless_elections,
        needs=(_room_for_a_heartbeat,),
    )
)
