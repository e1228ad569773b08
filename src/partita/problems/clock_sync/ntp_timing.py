"""Checks that an NTP node's time never steps back, and that a server takes its turnaround."""

from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, kept_if, safety
from partita.problems.clock_sync.checks import queueing_s
from partita.problems.clock_sync.ntp_steps import is_usable
from partita.problems.clock_sync.sync_log import FLOAT_S, ROUNDING_S, ClockRead, sync_log
from partita.problems.clock_sync.text import format_seconds

_LEAST_WAIT = 0.9
"""The share of `turnaround` that is enough: a timer may be coarse, or run on a clock that gains."""


@safety("monotonic")
def monotonic(history: History) -> CheckResult:
    """A node's time never steps back."""
    log = sync_log(history)
    latest: dict[int, ClockRead] = {}
    tested = False
    for read in log.reads:
        node, earlier = read.node, latest.get(read.node)
        latest[node] = read
        if not earlier or earlier.at >= read.began_at:
            continue
        if not log.clocks.was_running(node, earlier.at, read.at):
            continue
        tested = True
        allowed_s = FLOAT_S
        if log.clocks.was_set(node, earlier.began_s, read.ended_s):
            allowed_s += log.clocks.wander_s(node, earlier.began_s, read.ended_s)
        if (back_s := earlier.value_s - read.value_s) > allowed_s:
            return Finding(
                f"the time of node {node} went back by {format_seconds(back_s)} from one Read to "
                f"the next, {format_seconds(read.began_s - earlier.ended_s)} later",
                (earlier.at, read.at),
            )
    return kept_if(tested, "no node was read twice")


@safety("turnaround")
def turnaround(history: History) -> CheckResult:
    """A server takes `turnaround` over a Poll."""
    if not (due_s := history.params["turnaround"]):
        return NotJudged("`turnaround` is 0")
    exact = queueing_s(history) < inf
    exchanges = list(filter(is_usable, sync_log(history).exchanges))
    for exchange in exchanges:
        # A real node may have had the Poll before the trace says so, but not before it was sent.
        since_s = exchange.poll_arrived_s if exact else exchange.poll.time
        held_s = history.events[exchange.answer_at].time - since_s
        if held_s < _LEAST_WAIT * due_s - ROUNDING_S:
            return Finding(
                f"node {exchange.peer} answered a Poll after {format_seconds(held_s)}, but it has "
                f"to wait `turnaround` ({format_seconds(due_s)}) between T2 and T3",
                (exchange.poll_at, exchange.answer_at),
            )
    return kept_if(exchanges, "no synchronised node answered a Poll")
