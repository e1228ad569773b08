"""The liveness properties of atomic commit: what the nodes must decide in the end."""

from collections.abc import Iterator
from typing import Any

from partita.kit import Call, CheckResult, Finding, History, NotJudged, in_loads_too, liveness
from partita.kit.quiet import Quiet
from partita.kit.text import tally
from partita.problems.commit.transactions import (
    Transaction,
    coordinator,
    kept_if_any,
    last_crash,
    participants,
    transactions_of,
)
from partita.problems.commit.workload import RECOVERY_TIMEOUTS

_SILENT_TIMEOUTS = 4


@liveness("non-triviality", from_boot=False)
def non_triviality(history: History) -> CheckResult:
    """A transaction commits if all participants can commit, all nodes have been up since two
    timeouts before it, and no message is lost or takes over a tenth of `timeout`."""
    return _needless_abort(history, 0.1, "every message was quick")


@liveness("non-triviality", from_boot=False)
def bounded_non_triviality(history: History) -> CheckResult:
    """A transaction commits if all participants can commit and no node has crashed, however much
    of its half of `timeout` each message takes."""
    return _needless_abort(history, 0.5, "no message took over half of the timeout")


def _needless_abort(history: History, quick_share: float, network: str) -> CheckResult:
    """Finds an abort with no cause, where a message may take this share of `timeout`."""
    timeout_s, quiet = history.params["timeout"], None
    recovery_s = RECOVERY_TIMEOUTS * timeout_s
    for transaction in transactions_of(history):
        abort, call = transaction.first_abort, transaction.commit_call
        if not (abort and call and abort is transaction.decisions[0]):
            continue
        if not all(execute.request.can_commit for execute in transaction.executes.values()):
            continue
        # A node may have restarted just before a load.
        if not history.from_boot and transaction.time < history.events[0].time + recovery_s:
            continue
        served_s = call.time if call.served_at is None else history.events[call.served_at].time
        quiet = quiet or Quiet(history, quick_share * timeout_s, recovery_s)
        prompt = served_s - transaction.time < timeout_s / 2
        if prompt and quiet.between(transaction.time, abort.time):
            return Finding(
                f"node {abort.node} aborted {transaction}, though every participant could commit, "
                f"all nodes were up, and {network}",
                (transaction.at, abort.at),
            )
    return kept_if_any(history, lambda each: each.first_commit, "no transaction had to commit")


def coordinator_is_up(history: History) -> str | None:
    """A need of a property that holds only if the coordinator is up at the end."""
    up = coordinator(history) in history.running
    return None if up else "the coordinator was down at the end"


def _all_are_up(history: History) -> str | None:
    return None if len(history.running) == len(history.nodes) else "a node was down at the end"


@in_loads_too
@liveness("non-blocking")
def non_blocking(history: History) -> CheckResult:
    """Whichever nodes crash, calls return at the others, and each of those that got a
    `Prepare` decides."""
    return _blocked(history)


@in_loads_too
@liveness("termination", needs=(coordinator_is_up,))
def termination(history: History) -> CheckResult:
    """If the coordinator is up at the end, calls return, and each participant that is up
    decides if it voted yes, or got a `Prepare` and never crashed."""
    return _blocked(history)


def _blocked(history: History) -> CheckResult:
    undecided = (f for each in transactions_of(history) for f in _undecided(history, each))
    return (
        stuck_call(history)
        or next(undecided, None)
        or kept_if_any(history, lambda each: each.decided, "no node had to decide")
    )


def stuck_call(history: History) -> Finding | None:
    """Finds a call that should have returned.

    A coordinator that has decided may still wait for the Ack of a node that is down.
    """

    def is_stuck(call: Call[Any, Any]) -> bool:
        return call.is_open and call.node in history.running

    all_up = len(history.running) == len(history.nodes)
    for transaction in transactions_of(history):
        for node, execute in transaction.executes.items():
            if is_stuck(execute):
                text = f"Execute of {transaction} never returned at node {node}"
                return Finding(text, (execute.at,))
        call, decided = transaction.commit_call, coordinator(history) in transaction.decided
        if call and is_stuck(call) and (all_up or not decided):
            text = f"Commit of {transaction} never returned at node {coordinator(history)}"
            silent = [node for node in participants(history) if node not in transaction.yes_votes]
            if silent and not decided and not history.scenario.own_protocol:
                text += f", which had no yes from node {silent[0]}. It may not wait for ever"
            return Finding(text, (call.at,))
    return None


def _undecided(history: History, transaction: Transaction) -> Iterator[Finding]:
    """Yields each undecided participant that is up, and voted yes or was asked about its work."""
    for node, execute in transaction.executes.items():
        if node not in history.running or node in transaction.decided:
            continue
        if vote := transaction.yes_votes.get(node):
            marks = [vote.at]
            text = f"node {node} voted yes on {transaction}, and never reported a decision"
        elif node in transaction.prepared_at and not last_crash(history, node):
            marks = [transaction.prepared_at[node]]
            text = f"node {node} got the Prepare of {transaction}, and never reported a decision"
        else:
            continue
        if node in transaction.told_at:
            marks.append(transaction.told_at[node])
            text += ", though a Decision reached it"
        else:
            text += ". No Decision reached it"
        if crash := last_crash(history, node, after=execute.at):
            text += ". It has crashed and restarted since"
        if coordinator(history) not in history.running:
            text += ". The coordinator is down"
        yield Finding(text, tuple(sorted([*marks, *crash])))


@liveness("quiescence", needs=(_all_are_up,))
def quiescence(history: History) -> CheckResult:
    """If all nodes are up at the end, their messages stop."""
    window_s = _SILENT_TIMEOUTS * history.params["timeout"]
    if late := [(at, send) for at, send in history.peer_sends if history.is_late(send, window_s)]:
        first_at, _ = late[0]
        text = f"all nodes are up, and long after the last call they still send: {tally(late)}"
        return Finding(text, (first_at,))
    return None if history.peer_sends else NotJudged("no node sent a message")
