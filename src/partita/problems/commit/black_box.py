"""What clients and reports show of a commit protocol whose votes cannot be read."""

from collections.abc import Iterator
from dataclasses import replace

from partita.kit import Finding, History, Property, only_kept_if
from partita.problems.commit import progress, safety
from partita.problems.commit.ledger import Ledger, Transaction, ledger_of


def _unfounded(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    if not (first := transaction.first_commit):
        return
    committed = f"node {first.node} committed {transaction}"
    for node in ledger.participants:
        at, work = transaction.work.get(node, (first.at, None))
        if work and not work.can_commit:
            text = f"{committed}, but the Work of node {node} said that it cannot commit"
            yield Finding(text, tuple(sorted([at, first.at])))
        elif at >= first.at or at not in ledger.served:
            yield Finding(f"{committed}, but no Work of it had reached node {node}", (first.at,))


def _left_out(history: History) -> Finding | None:
    """A commit shows that all voted yes. Of an abort, a participant may never have heard."""
    ledger = ledger_of(history)
    if finding := next(progress.unanswered(history, ledger), None):
        return finding
    for transaction in ledger.transactions:
        if not (first := transaction.first_commit):
            continue
        for node, (executed_at, _) in transaction.work.items():
            if node in history.running and node not in transaction.decided:
                text = (
                    f"node {first.node} committed {transaction}, but node {node} never reported a "
                    "decision"
                )
                if crash := ledger.crash_between(node, executed_at, len(history.events)):
                    text += ". It has crashed and restarted since its Execute"
                if ledger.coordinator not in history.running:
                    text += ". The coordinator is down"
                return Finding(text, tuple(sorted([executed_at, first.at, *crash])))
    return None


def _all_learn(lab_property: Property, condition: str) -> Property:
    meaning = f"{condition}, calls return, and each participant that is up reports every commit."
    return only_kept_if(
        replace(lab_property, meaning=meaning, check=_left_out),
        safety.in_any(lambda transaction: transaction.decided),
        "no node had to decide",
    )


_VALIDITY = only_kept_if(
    Property(
        "validity",
        "A node commits only if every participant has been given `Work` that can commit.",
        safety.of_each(_unfounded),
    ),
    safety.in_any(lambda transaction: transaction.decided),
    "no node decided",
)

SHARED = (safety.AGREEMENT, safety.FINALITY, _VALIDITY, safety.DURABILITY, progress.NON_TRIVIALITY)
TERMINATION = _all_learn(progress.TERMINATION, "If the coordinator is up at the end")
NON_BLOCKING = _all_learn(progress.NON_BLOCKING, "Whichever nodes crash")
