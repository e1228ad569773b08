"""What both algorithms promise: calls return, and the round trips that they give were measured."""

from collections.abc import Callable
from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, Property, Scenario, calls_return
from partita.problems.clock_sync.calls import ROUNDING_S, Calls, Exchange, amount, calls_of

LIVENESS = calls_return("liveness", "Every Read and Sync returns.")


def lateness_s(history: History) -> float:
    """How much longer than the trace shows an interval may be to a node, which can queue its work.

    In real time, or on a plain gRPC node, a busy machine adds to that without a trace. Then only
    the call's own interval is sure.
    """
    timeout_s: float = history.scenario.params["timeout"]
    return timeout_s / 5 if history.certain and not calls_of(history).real_time else inf


def _patience_s(scenario: Scenario) -> float:
    patience_s: float = scenario.params["timeout"] + scenario.params.get("turnaround", 0)
    return patience_s


def _left_out(history: History, exchange: Exchange) -> Finding | None:
    """Its Answer came in time, but the Sync gave no round trip for it."""
    machines, sync, peer = calls_of(history).machines, exchange.round, exchange.poll.to
    if sync.result is None or peer in sync.round_trips or not exchange.back_s:
        return None
    took_s, patience_s = exchange.back_s - exchange.poll.time, _patience_s(history.scenario)
    slack_s = ROUNDING_S + machines.wander(sync.node, exchange.poll.time, exchange.back_s)
    if took_s > patience_s - slack_s or not machines.ran(sync.node, sync.began_at, sync.at):
        return None
    allowed = "`timeout`" + " + `turnaround`" * ("turnaround" in history.scenario.params)
    came = f"came after {amount(took_s)}, within {allowed} ({amount(patience_s)})"
    if peer in sync.heard:
        message = (
            f"node {sync.node} gave no round trip to node {peer}, whose Answer {came}. "
            "Either Sync gave up on it too early, or it left it out of `round_trips`"
        )
    else:
        waited = amount(sync.ended_s - exchange.poll.time)
        message = (
            f"node {sync.node} gave up on live node {peer} too early: Sync returned {waited} "
            f"after the Poll, but the Answer {came}"
        )
    return Finding(message, tuple(sorted((exchange.poll_at, exchange.answer_at, sync.at))))


def round_trips(
    turnaround_s: Callable[[Calls, Exchange], float] = lambda *_: 0,
    of_use: Callable[[Exchange], bool] = lambda _: True,
) -> Property:
    """`turnaround_s` is the part of an exchange that its round trip leaves out. A node may ignore
    an Answer that is not `of_use`."""

    def check(history: History) -> CheckResult:
        calls, late_s = calls_of(history), lateness_s(history)
        for sync in calls.rounds:
            for peer, given_s in sync.round_trips.items():
                said = f"node {sync.node} gave a round trip of {amount(given_s)} to node {peer}"
                if not (exchange := sync.heard.get(peer)):
                    return Finding(f"{said}, but had no Answer from it in that Sync", (sync.at,))
                held_s = turnaround_s(calls, exchange)
                seen_s = exchange.back_s - exchange.poll.time - held_s
                most_s = min(seen_s + late_s, sync.ended_s - sync.began_s - held_s)
                least_s = max(0, seen_s) if late_s < inf else 0
                slack_s = ROUNDING_S + sum(
                    calls.machines.wander(node, sync.began_s, sync.ended_s)
                    for node in (sync.node, peer)
                )
                if not least_s - slack_s <= given_s <= most_s + slack_s:
                    less = f", without the server's {amount(held_s)}" * (held_s > ROUNDING_S)
                    return Finding(
                        f"{said}, but the Poll and its Answer took {amount(seen_s)}{less}",
                        (exchange.poll_at, exchange.answer_at, sync.at),
                    )
        owed = (each for each in calls.exchanges if each.poll_at < each.round.at and of_use(each))
        findings = (_left_out(history, exchange) for exchange in owed)
        if late_s < inf and (finding := next(filter(None, findings), None)):
            return finding
        if not any(sync.round_trips for sync in calls.rounds):
            return NotJudged("no Sync gave a round trip")
        return None

    return Property(
        "round-trips",
        "Sync returns the round trips that it made: each one whole, and one for each Answer that "
        "came in time.",
        check,
    )


def settle_s(scenario: Scenario) -> float:
    """Room for a Sync that waits out one silent peer after another."""
    return (2 * len(scenario.nodes) + 4) * _patience_s(scenario)
