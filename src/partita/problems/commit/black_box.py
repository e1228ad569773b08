"""Properties for a commit protocol of one's own, of which only calls and reports can be read."""

from partita.kit import CheckResult, Finding, History, in_loads_too, liveness, safety
from partita.problems.commit.progress import coordinator_is_up, non_triviality, stuck_call
from partita.problems.commit.safety import agreement, durability, finality
from partita.problems.commit.transactions import (
    coordinator,
    kept_if_any,
    last_crash,
    participants,
    transactions_of,
)


@safety("validity")
def validity(history: History) -> CheckResult:
    """A node commits only if every participant has been given `Work` that can commit."""
    for transaction in transactions_of(history):
        if not (commit := transaction.first_commit):
            continue
        committed = f"node {commit.node} committed {transaction}"
        for node in participants(history):
            execute = transaction.executes.get(node)
            if execute and not execute.request.can_commit:
                text = f"{committed}, but the Work of node {node} said that it cannot commit"
                return Finding(text, tuple(sorted([execute.at, commit.at])))
            if not execute or execute.at > commit.at or execute.served_at is None:
                text = f"{committed}, but no Work of it had reached node {node}"
                return Finding(text, (commit.at,))
    return kept_if_any(history, lambda each: each.decided, "no node decided")


@in_loads_too
@liveness("termination", needs=(coordinator_is_up,))
def termination(history: History) -> CheckResult:
    """If the coordinator is up at the end, calls return, and each participant that is up reports
    every commit."""
    return stuck_call(history) or _unreported_commit(history)


@in_loads_too
@liveness("non-blocking")
def non_blocking(history: History) -> CheckResult:
    """Whichever nodes crash, calls return, and each participant that is up reports every commit."""
    return stuck_call(history) or _unreported_commit(history)


def _unreported_commit(history: History) -> CheckResult:
    """Finds a participant that missed a commit. Of an abort, it may never have heard."""
    for transaction in transactions_of(history):
        if not (commit := transaction.first_commit):
            continue
        for node, execute in transaction.executes.items():
            if node in history.running and node not in transaction.decided:
                text = (
                    f"node {commit.node} committed {transaction}, but node {node} never reported a "
                    "decision"
                )
                if crash := last_crash(history, node, after=execute.at):
                    text += ". It has crashed and restarted since its Execute"
                if coordinator(history) not in history.running:
                    text += ". The coordinator is down"
                return Finding(text, tuple(sorted([execute.at, commit.at, *crash])))
    return kept_if_any(history, lambda each: each.decided, "no node had to decide")


SHARED = (agreement, finality, validity, durability, non_triviality)
"""What both algorithms promise under a protocol of one's own."""
