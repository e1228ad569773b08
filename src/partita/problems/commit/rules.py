"""Rules whose breach leads to different decisions only after more bad luck than a run may have."""

from collections.abc import Iterator
from itertools import pairwise

from partita.kit import Finding, History, Property, only_kept_if
from partita.kit.text import name_nodes
from partita.problems.commit.ledger import Ledger, Transaction, ledger_of
from partita.problems.commit.safety import in_any, of_each


def _guesses(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    for node, promised_at in transaction.promised.items():
        ruling = transaction.decided.get(node)
        if ruling and transaction.received.get((node, "Decision"), ruling.at) >= ruling.at:
            crash = ledger.crash_between(node, promised_at, ruling.at)
            yield Finding(
                f"node {node} voted yes on {transaction}, and {'after a crash ' * bool(crash)}"
                f"{ruling.verb} it though no Decision had reached it",
                tuple(sorted([promised_at, *crash, ruling.at])),
            )


OBEDIENCE = only_kept_if(
    Property(
        "obedience",
        "A participant that votes yes decides only after a `Decision` has reached it.",
        of_each(_guesses),
    ),
    in_any(lambda transaction: transaction.promised),
    "no participant voted yes",
)


def _hasty_commits(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    if first := transaction.first_commit:
        before = [send for at, send in transaction.sends if at < first.at]
        aware = {first.node, *(send.to for send in before if send.type == "PreCommit")}
        # A backup need send itself nothing.
        aware |= {send.node for send in before if send.type in ("PreCommit", "Decision")}
        left_out = [node for node in ledger.participants if node not in aware]
        if uncertain := [n for n in left_out if not ledger.crash_between(n, -1, first.at)]:
            yield Finding(
                f"node {first.node} committed {transaction} before any PreCommit had been sent to "
                f"{name_nodes(uncertain)}. If all others now crash, a backup there has to abort",
                (first.at,),
            )


def _hasty_aborts(ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    if first := next((ruling for ruling in transaction.rulings if not ruling.commit), None):
        before = [(at, send) for at, send in transaction.sends if at < first.at]
        told = [send for _, send in before if send.type == "Decision"]
        aware = {first.node, *(node for send in told for node in (send.node, send.to))}
        for at, send in before:
            committable = send.type == "Ready" and send.node not in aware
            if committable and not ledger.crash_between(send.node, -1, first.at):
                yield Finding(
                    f"node {first.node} aborted {transaction} while node {send.node} was up and "
                    "committable. If all others now crash, a backup there has to commit",
                    (at, first.at),
                )


PRE_COMMIT = only_kept_if(
    Property(
        "pre-commit",
        "Before any node commits, every participant that is up has been sent a `PreCommit`, but "
        "for the backup that decides. No node aborts while another is up that has sent `Ready` and "
        "has been sent no `Decision`.",
        of_each(_hasty_commits, _hasty_aborts),
    ),
    in_any(lambda each: each.decided and any(s.type == "PreCommit" for _, s in each.sends)),
    "no transaction was decided after a PreCommit",
)


def _rivals(history: History) -> Finding | None:
    """A StateRequest alone makes no backup: it may serve to find out who is up."""
    ledger, events = ledger_of(history), history.events
    least_s = history.scenario.params["timeout"] / 2
    for transaction in ledger.transactions:
        asked: dict[int, int] = {}
        acted: dict[int, int] = {}
        for at, send in transaction.sends:
            if send.type == "StateRequest" and send.node not in acted:
                asked.setdefault(send.node, at)
            elif send.type == "PreCommit" and send.node in asked:
                acted.setdefault(send.node, at)
        for first, second in pairwise(acted):
            together = abs(events[asked[first]].time - events[asked[second]].time) < least_s
            if together and not ledger.crash_between(first, -1, acted[second]):
                return Finding(
                    f"{name_nodes(sorted([first, second]))} were backups for {transaction} at the "
                    "same time. If a node answers one and then crashes, they decide differently",
                    tuple(sorted([asked[first], asked[second], acted[first], acted[second]])),
                )
    return None


ONE_BACKUP = only_kept_if(
    Property(
        "one-backup",
        "Two participants that are up do not both ask for states, within half of `timeout`, and "
        "then both send `PreCommit`.",
        _rivals,
    ),
    in_any(lambda each: any(send.type == "StateRequest" for _, send in each.sends)),
    "no participant asked for states",
)
