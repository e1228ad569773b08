"""The safety properties of atomic commit: what no node may ever decide."""

from partita.kit import CheckResult, Finding, History, safety
from partita.kit.text import name_nodes, quoted
from partita.problems.commit.transactions import (
    Transaction,
    kept_if_any,
    last_crash,
    participants,
    transactions_of,
)
from partita.v1.commit.commit_pb2 import Vote


@safety("agreement")
def agreement(history: History) -> CheckResult:
    """No two nodes decide one transaction differently, even if one of them has crashed since."""
    for transaction in transactions_of(history):
        for later in transaction.decided.values():
            first = transaction.decisions[0]
            if later.commit == first.commit:
                continue
            text = f"node {first.node} {first.verb} {transaction}, "
            text += f"but node {later.node} {later.verb} it"
            if last_crash(history, first.node, after=first.at, before=later.at):
                text += f". Node {first.node} had crashed by then, but its decision counts"
            abort = later if first.commit else first
            if (vote := transaction.yes_votes.get(abort.node)) and vote.at < abort.at:
                text += f". Node {abort.node} had voted yes"
            return Finding(text, (first.at, later.at))
    return kept_if_any(
        history, lambda each: len(each.decided) > 1, "no two nodes decided one transaction"
    )


@safety("finality")
def finality(history: History) -> CheckResult:
    """A node never changes its decision, not even after a crash."""
    for transaction in transactions_of(history):
        for later in transaction.decisions:
            first = transaction.decided[later.node]
            if later.commit != first.commit:
                crash = last_crash(history, later.node, after=first.at, before=later.at)
                when = "after a crash" if crash else "later"
                text = f"node {later.node} {first.verb} {transaction}, and {when} {later.verb} it"
                return Finding(text, (first.at, *crash, later.at))
    return kept_if_any(history, lambda each: each.decided, "no node decided")


@safety("validity")
def validity(history: History) -> CheckResult:
    """A node commits only after every participant has sent a `Vote` for yes. A participant
    whose `Work` cannot commit sends none."""
    for transaction in transactions_of(history):
        if finding := _yes_against_work(transaction) or _commit_without_yes(history, transaction):
            return finding
    return kept_if_any(history, lambda each: each.decided, "no node decided")


def _yes_against_work(transaction: Transaction) -> Finding | None:
    for node, vote in transaction.yes_votes.items():
        if (execute := transaction.executes.get(node)) and not execute.request.can_commit:
            return Finding(
                f"node {node} voted yes on {transaction}, but its Work said that it cannot commit",
                (execute.at, vote.at),
            )
    return None


def _commit_without_yes(history: History, transaction: Transaction) -> Finding | None:
    if not (commit := transaction.first_commit):
        return None
    agreed = {node for node, vote in transaction.yes_votes.items() if vote.at < commit.at}
    if not (silent := [node for node in participants(history) if node not in agreed]):
        return None
    votes = [v.at for v in transaction.sends(Vote, before=commit.at) if v.node == silent[0]]
    return Finding(
        f"node {commit.node} committed {transaction} with no yes from {name_nodes(silent)}",
        (*votes[:1], commit.at),
    )


@safety("durability")
def durability(history: History) -> CheckResult:
    """Whenever a participant reports a commit, it names the change of its own `Work`."""
    for transaction in transactions_of(history):
        for decision in transaction.decisions:
            execute = transaction.executes.get(decision.node)
            if not (decision.commit and execute) or decision.change == execute.request.change:
                continue
            what = quoted(decision.change) if decision.change else "no change"
            text = (
                f"node {decision.node} committed {transaction} with {what}, "
                f"but its Work had {execute.request.change!r}"
            )
            if crash := last_crash(history, decision.node, after=execute.at, before=decision.at):
                text += ". It crashed in between, and only its disk survived that"
            return Finding(text, (execute.at, *crash, decision.at))
    return kept_if_any(history, _participant_committed, "no participant committed")


def _participant_committed(transaction: Transaction) -> bool:
    return any(each.commit and each.node in transaction.executes for each in transaction.decisions)


SAFETY = (agreement, finality, validity, durability)
