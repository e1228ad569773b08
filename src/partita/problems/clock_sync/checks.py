"""Checks what both algorithms promise: calls return, and the round trips given were measured."""

from collections.abc import Callable
from math import inf

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Property,
    Scenario,
    calls_return,
    kept_if,
    safety,
)
from partita.problems.clock_sync.sync_log import ROUNDING_S, Exchange, SyncLog, sync_log
from partita.problems.clock_sync.text import format_seconds

LIVENESS = calls_return("liveness", "Every Read and Sync returns.")


def queueing_s(history: History) -> float:
    """Returns how much longer an interval may be to a node that queues work than in the trace.

    In real time, or on a plain gRPC node, a busy machine adds to that without a trace. Then there
    is no bound, and only the call's own interval is sure.
    """
    timeout_s: float = history.params["timeout"]
    return timeout_s / 5 if history.certain and not sync_log(history).real_time else inf


def _answer_deadline_s(scenario: Scenario) -> float:
    deadline_s: float = scenario.params["timeout"] + scenario.params.get("turnaround", 0)
    return deadline_s


def settle_s(scenario: Scenario) -> float:
    """Allows for a Sync that waits out one silent peer after another."""
    return (2 * len(scenario.nodes) + 4) * _answer_deadline_s(scenario)


def round_trips(
    turnaround_s: Callable[[SyncLog, Exchange], float] = lambda log, exchange: 0,
    is_usable: Callable[[Exchange], bool] = lambda exchange: True,
) -> Property:
    """Returns the property `round-trips`.

    `turnaround_s` gives the part of an exchange that its round trip leaves out. A node may ignore
    an Answer for which `is_usable` returns False.
    """

    @safety("round-trips")
    def check(history: History) -> CheckResult:
        """Sync returns the round trips that it made: each one whole, and one for each Answer that
        came in time."""
        log = sync_log(history)
        for sync in log.syncs:
            for peer, given_s in sync.round_trips.items():
                if not (exchange := sync.answered.get(peer)):
                    gave = _gave(sync.node, given_s, peer)
                    text = f"{gave}, but had no Answer from it in that Sync"
                    return Finding(text, (sync.ended_at,))
                if finding := _wrong_round_trip(history, exchange, turnaround_s(log, exchange)):
                    return finding
        if queueing_s(history) < inf:
            for exchange in log.exchanges:
                counts = exchange.poll_at < exchange.sync.ended_at and is_usable(exchange)
                if counts and (finding := _missing_round_trip(history, exchange)):
                    return finding
        return kept_if(any(sync.round_trips for sync in log.syncs), "no Sync gave a round trip")

    return check


def _gave(node: int, round_trip_s: float, peer: int) -> str:
    return f"node {node} gave a round trip of {format_seconds(round_trip_s)} to node {peer}"


def _wrong_round_trip(history: History, exchange: Exchange, turnaround_s: float) -> Finding | None:
    """Finds a round trip that is longer or shorter than its exchange allows."""
    sync, peer, queued_s = exchange.sync, exchange.peer, queueing_s(history)
    given_s = sync.round_trips[peer]
    seen_s = exchange.answer_arrived_s - exchange.poll.time - turnaround_s
    most_s = min(seen_s + queued_s, sync.ended_s - sync.began_s - turnaround_s)
    least_s = max(0, seen_s) if queued_s < inf else 0
    clocks = sync_log(history).clocks
    drift_s = sum(clocks.wander_s(node, sync.began_s, sync.ended_s) for node in (sync.node, peer))
    slack_s = ROUNDING_S + drift_s
    if least_s - slack_s <= given_s <= most_s + slack_s:
        return None
    text = _gave(sync.node, given_s, peer)
    text += f", but the Poll and its Answer took {format_seconds(seen_s)}"
    if turnaround_s > ROUNDING_S:
        text += f", without the server's {format_seconds(turnaround_s)}"
    return Finding(text, (exchange.poll_at, exchange.answer_at, sync.ended_at))


def _missing_round_trip(history: History, exchange: Exchange) -> Finding | None:
    """Finds an Answer that came in time, but for which the Sync gave no round trip."""
    clocks, sync, peer = sync_log(history).clocks, exchange.sync, exchange.peer
    if sync.result is None or peer in sync.round_trips or not exchange.answer_arrived_s:
        return None
    took_s = exchange.answer_arrived_s - exchange.poll.time
    deadline_s = _answer_deadline_s(history.scenario)
    slack_s = ROUNDING_S + clocks.wander_s(sync.node, exchange.poll.time, exchange.answer_arrived_s)
    if took_s > deadline_s - slack_s:
        return None
    if not clocks.was_running(sync.node, sync.began_at, sync.ended_at):
        return None
    allowed = "`timeout` + `turnaround`" if "turnaround" in history.params else "`timeout`"
    came = f"came after {format_seconds(took_s)}, within {allowed} ({format_seconds(deadline_s)})"
    if peer in sync.answered:
        text = (
            f"node {sync.node} gave no round trip to node {peer}, whose Answer {came}. "
            "Either Sync gave up on it too early, or it left it out of `round_trips`"
        )
    else:
        waited = format_seconds(sync.ended_s - exchange.poll.time)
        text = (
            f"node {sync.node} gave up on live node {peer} too early: Sync returned {waited} "
            f"after the Poll, but the Answer {came}"
        )
    return Finding(text, tuple(sorted((exchange.poll_at, exchange.answer_at, sync.ended_at))))
