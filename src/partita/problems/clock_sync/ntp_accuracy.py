"""How wrong an NTP node may be.

A sample is off by at most half its delay, plus what its server was off, plus drift since. That
covers any asymmetry between the two directions, which no node could detect.
"""

from collections import deque
from dataclasses import dataclass, field
from heapq import merge
from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, Property, Scenario
from partita.kit.trace import Inject
from partita.problems.clock_sync.calls import (
    ROUNDING_S,
    Calls,
    Exchange,
    Look,
    Round,
    against,
    amount,
    calls_of,
)
from partita.problems.clock_sync.checks import lateness_s
from partita.problems.clock_sync.ntp_strata import UNSYNCHRONISED, answer_of, in_order, is_usable

_FLOAT_S = 2e-6
_FITS_S = 1e-5
_LEAST_WAIT = 0.9
"""Of `turnaround`, since a timer may be coarse, or run on a clock that gains."""


def slowest_slew(scenario: Scenario) -> float:
    slew: float = scenario.params["slew"]
    return slew / 2


def turnaround_s(calls: Calls, exchange: Exchange) -> float:
    answer = answer_of(exchange)
    return calls.machines.duration(answer.t3 - answer.t2)


@dataclass(frozen=True, slots=True)
class _Sample:
    server: int
    at: int
    time: float
    delay_s: float
    inherited_s: float
    """The most that its server was off."""
    bound_s: float
    miss_s: float
    """How far its offset was from the right one, if T1 and T4 were read without delay."""


@dataclass
class _Filter:
    """One neighbour's latest samples."""

    samples: deque[_Sample]
    stratum: int = 0
    streak: int = 0
    """How many of them came in a row, at one stratum, with no other server followed meanwhile."""

    def eligible(self) -> list[_Sample]:
        """A node may have dropped its samples where the row broke, so then any could be best."""
        if self.streak < len(self.samples):
            return list(self.samples)
        lowest_s = min((sample.delay_s for sample in self.samples), default=0)
        return [sample for sample in self.samples if sample.delay_s <= lowest_s + _FLOAT_S]


@dataclass
class _Node:
    start_s: float
    """The most that its time was off at `since_s`, when its last Sync ended."""
    since_s: float = 0.0
    busy_at: int = -1
    server: int = 0
    best: _Sample | None = None
    filters: dict[int, _Filter] = field(default_factory=dict)
    taken: list[_Sample] = field(default_factory=list)
    """Those that have left their windows too."""


class _Audit:
    def __init__(self, history: History) -> None:
        self._history, self._calls = history, calls_of(history)
        self._machines, self._params = self._calls.machines, history.scenario.params
        self._source, self._late_s = history.scenario.nodes[0], lateness_s(history)
        self._nodes = {
            node: _Node(abs(self._machines.error(node, 0)) + self._machines.lag(node))
            for node in history.scenario.nodes
        }
        self._inherited: dict[int, float] = {}
        self._tested = False
        for node in () if history.from_boot else history.scenario.nodes[1:]:
            self._nodes[node] = self._with_unknown_past(node)

    def _with_unknown_past(self, node: int) -> _Node:
        """A node as a load finds it: off by any amount, and perhaps with samples that are."""
        state = _Node(inf)
        for peer in () if self._history.has_all_calls else self._history.scenario.peers[node]:
            unknown = _Sample(peer, 0, 0.0, 0.0, inf, inf, inf)
            state.filters[peer] = _Filter(deque([unknown], maxlen=self._params["window"]))
        return state

    def first_finding(self) -> CheckResult:
        if not self._machines.calibrated:
            return NotJudged("the source was never read, so true time is not known")
        looks = ((look.at, look) for look in self._calls.looks)
        for at, step in merge(in_order(self._history), looks, key=lambda pair: pair[0]):
            finding = None
            match step:
                case Look():
                    finding = self._look(step)
                case Exchange() if step.poll.to in self._nodes:
                    finding = self._answer(step)
                case Inject() if step.fault.node and step.fault.node != self._source:
                    self._nodes[step.fault.node] = _Node(inf, step.time, at)
                case Round() if step.node == self._source:
                    pass
                case Round() if at == step.began_at:
                    self._nodes[step.node].busy_at = max(self._nodes[step.node].busy_at, step.at)
                case Round() if step.result is not None:
                    self._sync(step, step.result.server)
            if finding:
                return finding
        if not self._tested:
            return NotJudged("no node was read while it followed a server by samples of this run")
        return None

    def _aged(self, node: int, sample: _Sample | None, time: float) -> float:
        return sample.bound_s + self._machines.wander(node, sample.time, time) if sample else 0

    def _allowed_s(self, node: int, began_s: float, ended_s: float) -> tuple[float, float]:
        """What its best sample may be off by, and what slewing may have left of an older error."""
        state = self._nodes[node]
        left_s = state.start_s + self._machines.wander(node, state.since_s, ended_s)
        if state.server:
            slewing_s = max(0, began_s - state.since_s - self._params["timeout"])
            left_s -= slowest_slew(self._history.scenario) * slewing_s
        return self._aged(node, state.best, ended_s), left_s

    def _look(self, look: Look) -> Finding | None:
        state = self._nodes[look.node]
        if look.began_at < state.busy_at:
            return None
        sampled_s, left_s = self._allowed_s(look.node, look.began_s, look.ended_s)
        most_s = max(sampled_s, left_s) + look.blur_s + ROUNDING_S
        if abs(look.error_s) <= most_s:
            self._tested = self._tested or (bool(state.best) and most_s < inf)
            if state.best and look.ended_s <= state.since_s + self._params["timeout"]:
                state.start_s = min(state.start_s, abs(look.error_s) + look.blur_s)
            return None
        said = f"node {look.node} was {_beyond(look.error_s, most_s)}"
        if not (best := state.best):
            return Finding(f"{said} that its machine's clock explains", (look.at,))
        if left_s > sampled_s and state.server:
            why = (
                f"its Sync {amount(look.began_s - state.since_s)} earlier left it at most "
                f"{amount(state.start_s)} off, and slewing has to take that away"
            )
        else:
            why = _account(best)
            why += "" if state.server else ". Without a server, a node keeps its correction"
        guess, marks = self._guess(look.node, look.error_s, look.ended_s)
        return Finding(f"{said}: {why}{guess}", (*sorted([best.at, *marks]), look.at))

    def _guess(self, node: int, error_s: float, time: float) -> tuple[str, list[int]]:
        """A sentence on the wrong sample that gives just this error, and where that was taken."""
        state, error = self._nodes[node], self._machines.error
        fitting = (
            sample
            for sample in reversed(state.taken)
            for drifted_s in [error(node, time) - error(node, sample.time)]
            if abs(sample.miss_s + drifted_s - error_s) <= _FITS_S
        )
        if not (state.best and (used := next(fitting, None))):
            return "", []
        kept, window = state.filters[state.best.server], self._params["window"]
        if used.server != state.best.server:
            fault = f"but it follows node {state.best.server}"
        elif used not in kept.samples:
            fault = f"which has left the window of its last {window}"
        elif used not in kept.eligible():
            fault = f"whose delay of {amount(used.delay_s)} is not the lowest of its last {window}"
        else:
            return "", []
        which = f"its sample of node {used.server} from {used.time:.3f}s"
        return f". That error fits {which}, {fault}", [used.at]

    def _answer(self, exchange: Exchange) -> Finding | None:
        node, answer, at = exchange.poll.to, answer_of(exchange), exchange.answer_at
        state, began_s = self._nodes[node], exchange.round.began_s
        sent_s = self._history.events[at].time
        if exchange.poll_at < state.busy_at or not (state.best or node == self._source):
            return None
        sampled_s, left_s = self._allowed_s(node, sent_s, sent_s)
        self._inherited[at] = most_s = sampled_s if state.best else left_s
        if answer.stratum >= UNSYNCHRONISED:
            return None
        for name, seconds in (("t2", answer.t2), ("t3", answer.t3)):
            time = self._machines.time(seconds)
            if abs(miss_s := time - min(max(time, began_s), sent_s)) > most_s + ROUNDING_S:
                why = _account(state.best) if state.best else "it is the source"
                guess, marks = self._guess(node, self._machines.time(answer.t3) - sent_s, sent_s)
                guess = (
                    guess or ". Either its offset is wrong, or the Answer does not have all of it"
                )
                return Finding(
                    f"node {node} answered with a {name} at least {_beyond(miss_s, most_s)}: "
                    f"{why}{guess}",
                    (*sorted([state.best.at, *marks] if state.best else []), at),
                )
        held_s, said_s = sent_s - exchange.reached_s, turnaround_s(self._calls, exchange)
        slack_s = self._late_s + self._machines.wander(node, began_s, sent_s)
        if abs(held_s - said_s) > slack_s and self._machines.ran(node, exchange.poll_at, at):
            message = f"node {node} took {amount(held_s)} over a Poll, but its t3 − t2 is"
            return Finding(f"{message} {amount(said_s)}", (exchange.poll_at, at))
        return None

    def _sync(self, sync: Round, server: int) -> None:
        node, state = sync.node, self._nodes[sync.node]
        # Until it has heard everyone, a node may head for any sample that it holds.
        held = [sample for each in state.filters.values() for sample in each.samples]
        streaks = {peer: each.streak for peer, each in state.filters.items()}
        for each in state.filters.values():
            each.streak = 0
        for peer, delay_s in sync.round_trips.items():
            exchange = sync.heard.get(peer)
            if exchange and (stratum := answer_of(exchange).stratum) + 1 < UNSYNCHRONISED:
                each = state.filters.setdefault(peer, _Filter(deque(maxlen=self._params["window"])))
                unbroken = peer == state.server and stratum == each.stratum
                each.stratum, each.streak = stratum, streaks[peer] + 1 if unbroken else 1
                each.samples.append(self._sample(exchange, delay_s))
                held.append(each.samples[-1])
                state.taken.append(each.samples[-1])

        def bound_s(sample: _Sample) -> float:
            return self._aged(node, sample, sync.ended_s)

        state.start_s = max(*self._allowed_s(node, sync.began_s, sync.ended_s), *map(bound_s, held))
        state.since_s, state.server = sync.ended_s, server if server in state.filters else 0
        if state.server:
            state.best = max(state.filters[server].eligible(), key=bound_s)

    def _sample(self, exchange: Exchange, delay_s: float) -> _Sample:
        sync, server = exchange.round, exchange.poll.to
        inherited_s = self._inherited.get(exchange.answer_at, inf)
        drift_s = sum(
            self._machines.wander(node, sync.began_s, sync.ended_s) for node in (sync.node, server)
        )
        bound_s = max(0, delay_s) / 2 + inherited_s + 1.5 * drift_s + ROUNDING_S / 10
        answer, machines = answer_of(exchange), self._machines
        ends = (answer.t2, exchange.poll.time), (answer.t3, exchange.back_s)
        miss_s = machines.error(sync.node, sync.ended_s) + sum(
            (machines.time(theirs) - time - machines.error(sync.node, time)) / 2
            for theirs, time in ends
        )
        at = exchange.answer_at
        return _Sample(server, at, sync.ended_s, delay_s, inherited_s, bound_s, miss_s)


def _beyond(error_s: float, most_s: float) -> str:
    return f"{against(error_s, beside=most_s)}, where {amount(most_s, beside=error_s)} is the most"


def _account(best: _Sample) -> str:
    inherited = f", the {amount(best.inherited_s)} that this server may have been off,"
    return (
        f"half the {amount(best.delay_s)} delay of its best sample of node {best.server} (taken at "
        f"{best.time:.3f}s){inherited * (best.inherited_s > ROUNDING_S / 10)} and drift"
    )


def _steps_back(history: History) -> CheckResult:
    calls = calls_of(history)
    last, tested = dict[int, Look](), False
    for look in calls.looks:
        node, before = look.node, last.get(look.node)
        last[node] = look
        if before and before.at < look.began_at and calls.machines.ran(node, before.at, look.at):
            tested = True
            back_s = before.value_s - look.value_s
            if back_s > _FLOAT_S + calls.machines.set_by(node, before.began_s, look.ended_s):
                return Finding(
                    f"the time of node {node} went back by {amount(back_s)} from one Read to the "
                    f"next, {amount(look.began_s - before.ended_s)} later",
                    (before.at, look.at),
                )
    return None if tested else NotJudged("no node was read twice")


def _answers_early(history: History) -> CheckResult:
    due_s, exact = history.scenario.params["turnaround"], lateness_s(history) < inf
    if not due_s:
        return NotJudged("`turnaround` is 0")
    exchanges = list(filter(is_usable, calls_of(history).exchanges))
    for exchange in exchanges:
        # A real node may have had the Poll before the trace says so, but not before it was sent.
        since_s = exchange.reached_s if exact else exchange.poll.time
        held_s = history.events[exchange.answer_at].time - since_s
        if held_s < _LEAST_WAIT * due_s - ROUNDING_S:
            return Finding(
                f"node {exchange.poll.to} answered a Poll after {amount(held_s)}, but it has to "
                f"wait `turnaround` ({amount(due_s)}) between T2 and T3",
                (exchange.poll_at, exchange.answer_at),
            )
    return None if exchanges else NotJudged("no synchronised node answered a Poll")


TURNAROUND = Property("turnaround", "A server takes `turnaround` over a Poll.", _answers_early)
MONOTONIC = Property("monotonic", "A node's time never steps back.", _steps_back)
ACCURACY = Property(
    "accuracy",
    "Once slewing has ended, a node is off by at most half its best sample's delay, plus what its "
    "server may have been off, plus drift. Its Answers are that good at once.",
    lambda history: _Audit(history).first_finding(),
)
