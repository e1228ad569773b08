"""Checks how wrong an NTP node's time is.

A sample is off by at most half its delay, plus what its server was off, plus drift since. That
covers any asymmetry between the two directions, which no node could detect.
"""

from collections import deque
from dataclasses import dataclass, field
from math import inf

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Scenario,
    in_order,
    safety,
)
from partita.problems.clock_sync.checks import queueing_s
from partita.problems.clock_sync.ntp_steps import (
    UNSYNCHRONISED,
    AnswerSent,
    Step,
    SyncBegan,
    SyncReturned,
    answer_of,
    is_usable,
    stated_turnaround_s,
    steps,
)
from partita.problems.clock_sync.sync_log import (
    FLOAT_S,
    ROUNDING_S,
    ClockRead,
    Exchange,
    Sync,
    sync_log,
)
from partita.problems.clock_sync.text import format_error, format_seconds

_SAME_ERROR_S = 1e-5
"""A node whose error is this close to that of a sample is taken to have used that sample."""


def slowest_slew(scenario: Scenario) -> float:
    """Returns the lowest rate at which a right node may correct its time."""
    slew: float = scenario.params["slew"]
    return slew / 2


@safety("accuracy")
def accuracy(history: History) -> CheckResult:
    """Once slewing has ended, a node is off by at most half its best sample's delay, plus what its
    server may have been off, plus drift. Its Answers are that good at once."""
    if not sync_log(history).clocks.knows_true_time:
        return NotJudged("the source was never read, so true time is not known")
    return _AccuracyCheck(history).run()


@dataclass(frozen=True, slots=True)
class _Sample:
    """One measurement of a server's time."""

    server: int
    at: int
    time: float
    delay_s: float
    server_error_s: float
    """The most that its server was off."""
    bound_s: float
    """The most that the sample was off when it was taken."""
    error_s: float
    """How far its offset was from the right one, if T1 and T4 were read without delay."""


@dataclass
class _ClockFilter:
    """A node's latest samples of one neighbour."""

    samples: deque[_Sample]
    stratum: int = 0
    streak: int = 0
    """How many of them came in a row, at one stratum, with no other server followed meanwhile."""

    def candidates(self) -> list[_Sample]:
        """Returns the samples that a right node may take for its best."""
        if self.streak < len(self.samples):  # It may have dropped its samples where the row broke.
            return list(self.samples)
        lowest_s = min((sample.delay_s for sample in self.samples), default=0)
        return [sample for sample in self.samples if sample.delay_s <= lowest_s + FLOAT_S]


@dataclass
class _NodeState:
    """What the trace shows of one node's estimate."""

    start_error_s: float
    """The most that its time was off at `since_s`, when its last Sync ended."""
    since_s: float = 0.0
    syncing_until_at: int = -1
    server: int = 0
    best: _Sample | None = None
    """Of the candidates for its best sample, the one with the widest bound."""
    filters: dict[int, _ClockFilter] = field(default_factory=dict)
    all_samples: list[_Sample] = field(default_factory=list)
    """These include the samples that have left their filters."""


class _AccuracyCheck:
    """Follows the bound on each node's error through a run."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._log = sync_log(history)
        self._clocks = self._log.clocks
        self._params = history.params
        self._source = history.nodes[0]
        self._nodes = {node: self._first_state(node) for node in history.nodes}
        self._error_bound_by_answer: dict[int, float] = {}
        self._tested = False

    def _first_state(self, node: int) -> _NodeState:
        if self._history.from_boot or node == self._source:
            return _NodeState(abs(self._clocks.error_s(node, 0)) + self._clocks.boot_lag_s(node))
        # A load finds a node off by any amount, and perhaps with samples that are.
        state = _NodeState(inf)
        if not self._history.has_all_calls:
            for peer in self._history.scenario.peers[node]:
                state.filters[peer] = self._new_filter()
                state.filters[peer].samples.append(_Sample(peer, 0, 0.0, 0.0, inf, inf, inf))
        return state

    def _new_filter(self) -> _ClockFilter:
        return _ClockFilter(deque(maxlen=self._params["window"]))

    def run(self) -> CheckResult:
        records: list[Step | ClockRead] = in_order(steps(self._history), self._log.reads)
        for record in records:
            finding = None
            match record:
                case ClockRead():
                    finding = self._check_read(record)
                case AnswerSent(exchange=exchange) if exchange.peer in self._nodes:
                    finding = self._check_answer(exchange)
                case Injected() if record.node != self._source:
                    self._nodes[record.node] = _NodeState(inf, record.time, record.at)
                case SyncBegan(sync=sync) if sync.node != self._source:
                    state = self._nodes[sync.node]
                    state.syncing_until_at = max(state.syncing_until_at, sync.ended_at)
                case SyncReturned(sync=sync) if sync.node != self._source:
                    self._apply_sync(sync, record.result.server)
            if finding:
                return finding
        if not self._tested:
            return NotJudged("no node was read while it followed a server by samples of this run")
        return None

    def _bound_s(self, node: int, sample: _Sample | None, time: float) -> float:
        """Returns the most that a sample is off at a later time, or 0 if there is no sample."""
        return sample.bound_s + self._clocks.wander_s(node, sample.time, time) if sample else 0

    def _residual_s(self, node: int, began_s: float, ended_s: float) -> float:
        """Returns the most that slewing may have left of the error at the node's last Sync."""
        state = self._nodes[node]
        residual_s = state.start_error_s + self._clocks.wander_s(node, state.since_s, ended_s)
        if state.server:
            slewing_s = max(0, began_s - state.since_s - self._params["timeout"])
            residual_s -= slowest_slew(self._history.scenario) * slewing_s
        return residual_s

    def _check_read(self, read: ClockRead) -> Finding | None:
        state = self._nodes[read.node]
        if read.began_at < state.syncing_until_at:
            return None
        sampled_s = self._bound_s(read.node, state.best, read.ended_s)
        residual_s = self._residual_s(read.node, read.began_s, read.ended_s)
        most_s = max(sampled_s, residual_s) + read.uncertainty_s + ROUNDING_S
        if abs(read.error_s) <= most_s:
            if state.best and most_s < inf:
                self._tested = True
            if state.best and read.ended_s <= state.since_s + self._params["timeout"]:
                seen_s = abs(read.error_s) + read.uncertainty_s
                state.start_error_s = min(state.start_error_s, seen_s)
            return None
        said = f"node {read.node} was {_beyond_bound(read.error_s, most_s)}"
        if not (best := state.best):
            return Finding(f"{said} that its machine's clock explains", (read.at,))
        if not state.server:
            why = f"{_explain_bound(best)}. Without a server, a node keeps its correction"
        elif residual_s > sampled_s:
            why = (
                f"its Sync {format_seconds(read.began_s - state.since_s)} earlier left it at most "
                f"{format_seconds(state.start_error_s)} off, and slewing has to take that away"
            )
        else:
            why = _explain_bound(best)
        hint, positions = self._guess_wrong_sample(read.node, read.error_s, read.ended_s)
        return Finding(f"{said}: {why}{hint}", (*sorted([best.at, *positions]), read.at))

    def _guess_wrong_sample(self, node: int, error_s: float, time: float) -> tuple[str, list[int]]:
        """Returns a sentence on a wrong sample that gives just this error, and its position."""
        state = self._nodes[node]

        def fits(sample: _Sample) -> bool:
            drifted_s = self._clocks.error_s(node, time) - self._clocks.error_s(node, sample.time)
            return abs(sample.error_s + drifted_s - error_s) <= _SAME_ERROR_S

        if not (state.best and (used := next(filter(fits, reversed(state.all_samples)), None))):
            return "", []
        right, window = state.filters[state.best.server], self._params["window"]
        if used.server != state.best.server:
            fault = f"but it follows node {state.best.server}"
        elif used not in right.samples:
            fault = f"which has left the window of its last {window}"
        elif used not in right.candidates():
            delay = format_seconds(used.delay_s)
            fault = f"whose delay of {delay} is not the lowest of its last {window}"
        else:
            return "", []
        which = f"its sample of node {used.server} from {used.time:.3f}s"
        return f". That error fits {which}, {fault}", [used.at]

    def _check_answer(self, exchange: Exchange) -> Finding | None:
        node, state = exchange.peer, self._nodes[exchange.peer]
        if exchange.poll_at < state.syncing_until_at or not (state.best or node == self._source):
            return None
        sent_s = self._history.events[exchange.answer_at].time
        if state.best:
            most_s = self._bound_s(node, state.best, sent_s)
        else:
            most_s = self._residual_s(node, sent_s, sent_s)
        self._error_bound_by_answer[exchange.answer_at] = most_s
        if answer_of(exchange).stratum >= UNSYNCHRONISED:
            return None
        finding = self._wrong_timestamp(exchange, sent_s, most_s)
        return finding or self._wrong_turnaround(exchange, sent_s)

    def _wrong_timestamp(self, exchange: Exchange, sent_s: float, most_s: float) -> Finding | None:
        node, answer, best = exchange.peer, answer_of(exchange), self._nodes[exchange.peer].best
        for name, seconds in (("t2", answer.t2), ("t3", answer.t3)):
            time = self._clocks.run_time(seconds)
            miss_s = time - min(max(time, exchange.sync.began_s), sent_s)
            if abs(miss_s) > most_s + ROUNDING_S:
                why = _explain_bound(best) if best else "it is the source"
                error_s = self._clocks.run_time(answer.t3) - sent_s
                hint, positions = self._guess_wrong_sample(node, error_s, sent_s)
                hint = hint or ". Either its offset is wrong, or the Answer does not have all of it"
                if best:
                    positions.append(best.at)
                return Finding(
                    f"node {node} answered with a {name} at least "
                    f"{_beyond_bound(miss_s, most_s)}: {why}{hint}",
                    (*sorted(positions), exchange.answer_at),
                )
        return None

    def _wrong_turnaround(self, exchange: Exchange, sent_s: float) -> Finding | None:
        node, positions = exchange.peer, (exchange.poll_at, exchange.answer_at)
        held_s, said_s = sent_s - exchange.poll_arrived_s, stated_turnaround_s(self._log, exchange)
        drift_s = self._clocks.wander_s(node, exchange.sync.began_s, sent_s)
        is_wrong = abs(held_s - said_s) > queueing_s(self._history) + drift_s
        if is_wrong and self._clocks.was_running(node, *positions):
            took = f"node {node} took {format_seconds(held_s)} over a Poll"
            return Finding(f"{took}, but its t3 − t2 is {format_seconds(said_s)}", positions)
        return None

    def _apply_sync(self, sync: Sync, server: int) -> None:
        node, state = sync.node, self._nodes[sync.node]

        def bound_s(sample: _Sample) -> float:
            return self._bound_s(node, sample, sync.ended_s)

        # Until it has heard everyone, a node may head for any sample that it holds.
        held = [sample for each in state.filters.values() for sample in each.samples]
        held += self._add_samples(sync)
        state.start_error_s = max(
            self._bound_s(node, state.best, sync.ended_s),
            self._residual_s(node, sync.began_s, sync.ended_s),
            *map(bound_s, held),
        )
        state.since_s = sync.ended_s
        state.server = server if server in state.filters else 0
        if state.server:
            state.best = max(state.filters[server].candidates(), key=bound_s)

    def _add_samples(self, sync: Sync) -> list[_Sample]:
        """Puts a Sync's usable samples into its node's filters, and returns them."""
        state, added = self._nodes[sync.node], []
        streaks = {peer: each.streak for peer, each in state.filters.items()}
        for each in state.filters.values():
            each.streak = 0
        for peer, delay_s in sync.round_trips.items():
            if (exchange := sync.answered.get(peer)) and is_usable(exchange):
                stratum, sample = answer_of(exchange).stratum, self._sample(exchange, delay_s)
                peer_filter = state.filters.setdefault(peer, self._new_filter())
                unbroken = peer == state.server and stratum == peer_filter.stratum
                peer_filter.streak = streaks[peer] + 1 if unbroken else 1
                peer_filter.stratum = stratum
                peer_filter.samples.append(sample)
                added.append(sample)
        state.all_samples += added
        return added

    def _sample(self, exchange: Exchange, delay_s: float) -> _Sample:
        sync, server, clocks = exchange.sync, exchange.peer, self._clocks
        server_error_s = self._error_bound_by_answer.get(exchange.answer_at, inf)
        drift_s = sum(clocks.wander_s(n, sync.began_s, sync.ended_s) for n in (sync.node, server))
        bound_s = max(0, delay_s) / 2 + server_error_s + 1.5 * drift_s + ROUNDING_S / 10
        answer = answer_of(exchange)
        legs = (answer.t2, exchange.poll.time), (answer.t3, exchange.answer_arrived_s)
        offset_s = sum(
            (clocks.run_time(stamp) - time - clocks.error_s(sync.node, time)) / 2
            for stamp, time in legs
        )
        error_s = clocks.error_s(sync.node, sync.ended_s) + offset_s
        at = exchange.answer_at
        return _Sample(server, at, sync.ended_s, delay_s, server_error_s, bound_s, error_s)


def _beyond_bound(error_s: float, most_s: float) -> str:
    most = format_seconds(most_s, beside=error_s)
    return f"{format_error(error_s, beside=most_s)}, where {most} is the most"


def _explain_bound(best: _Sample) -> str:
    text = (
        f"half the {format_seconds(best.delay_s)} delay of its best sample of node {best.server} "
        f"(taken at {best.time:.3f}s)"
    )
    if best.server_error_s > ROUNDING_S / 10:
        text += f", the {format_seconds(best.server_error_s)} that this server may have been off,"
    return f"{text} and drift"
