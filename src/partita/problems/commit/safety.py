"""What no node may ever decide."""

from collections.abc import Callable, Iterator
from itertools import chain

from partita.kit import Finding, History, Property, only_kept_if
from partita.kit.text import name_nodes
from partita.problems.commit.ledger import Ledger, Transaction, ledger_of

_QUOTED_CHARS = 40


def of_each(
    *rules: Callable[[Ledger, Transaction], Iterator[Finding]],
) -> Callable[[History], Finding | None]:
    def check(history: History) -> Finding | None:
        ledger = ledger_of(history)
        found = (rule(ledger, each) for each in ledger.transactions for rule in rules)
        return next(chain.from_iterable(found), None)

    return check


def in_any(test: Callable[[Transaction], object]) -> Callable[[History], bool]:
    return lambda history: any(map(test, ledger_of(history).transactions))


def _disagreements(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    rulings = list(transaction.decided.values())
    for later in rulings:
        if later.commit != (first := rulings[0]).commit:
            text = f"node {first.node} {first.verb} {transaction}, "
            text += f"but node {later.node} {later.verb} it"
            if ledger.crash_between(first.node, first.at, later.at):
                text += f". Node {first.node} had crashed by then, but its decision counts"
            aborter = later if first.commit else first
            if transaction.promised.get(aborter.node, aborter.at) < aborter.at:
                text += f". Node {aborter.node} had voted yes"
            yield Finding(text, (first.at, later.at))


AGREEMENT = only_kept_if(
    Property(
        "agreement",
        "No two nodes decide one transaction differently, even if one of them has crashed since.",
        of_each(_disagreements),
    ),
    in_any(lambda transaction: len(transaction.decided) > 1),
    "no two nodes decided one transaction",
)


def _reversals(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    for later in transaction.rulings:
        if later.commit != (first := transaction.decided[later.node]).commit:
            crash = ledger.crash_between(later.node, first.at, later.at)
            when = "after a crash" if crash else "later"
            text = f"node {later.node} {first.verb} {transaction}, and {when} {later.verb} it"
            yield Finding(text, (first.at, *crash, later.at))


FINALITY = only_kept_if(
    Property(
        "finality",
        "A node never changes its decision, not even after a crash.",
        of_each(_reversals),
    ),
    in_any(lambda transaction: transaction.decided),
    "no node decided",
)


def _unfounded(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    for node, at in transaction.promised.items():
        if node in transaction.work and not transaction.work[node][1].can_commit:
            text = (
                f"node {node} voted yes on {transaction}, but its Work said that it cannot commit"
            )
            yield Finding(text, (transaction.work[node][0], at))
    if first := transaction.first_commit:
        promised = transaction.promised
        if silent := [n for n in ledger.participants if promised.get(n, first.at) >= first.at]:
            text = (
                f"node {first.node} committed {transaction} with no yes from {name_nodes(silent)}"
            )
            votes = [at for at, s in transaction.sends if s.type == "Vote" and s.node == silent[0]]
            yield Finding(text, (*(at for at in votes[:1] if at < first.at), first.at))


VALIDITY = only_kept_if(
    Property(
        "validity",
        "A node commits only after every participant has sent a `Vote` for yes. A participant "
        "whose `Work` cannot commit sends none.",
        of_each(_unfounded),
    ),
    in_any(lambda transaction: transaction.decided),
    "no node decided",
)


def _lost_changes(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    for ruling in transaction.rulings:
        if ruling.commit and ruling.node in transaction.work:
            at, work = transaction.work[ruling.node]
            if ruling.change != work.change:
                what = repr(ruling.change[:_QUOTED_CHARS]) if ruling.change else "no change"
                text = (
                    f"node {ruling.node} committed {transaction} with {what}, "
                    f"but its Work had {work.change!r}"
                )
                if crash := ledger.crash_between(ruling.node, at, ruling.at):
                    text += ". It crashed in between, and only its disk survived that"
                yield Finding(text, (at, *crash, ruling.at))


def _participant_committed(transaction: Transaction) -> bool:
    return any(ruling.commit and ruling.node in transaction.work for ruling in transaction.rulings)


DURABILITY = only_kept_if(
    Property(
        "durability",
        "Whenever a participant reports a commit, it names the change of its own `Work`.",
        of_each(_lost_changes),
    ),
    in_any(_participant_committed),
    "no participant committed",
)
