"""Rules of the protocols, whose breach splits a decision only after more than usual bad luck."""

from itertools import pairwise

from partita.kit import CheckResult, Finding, History, Sent, safety
from partita.kit.text import name_nodes
from partita.problems.commit.transactions import (
    Transaction,
    kept_if_any,
    last_crash,
    participants,
    transactions_of,
)
from partita.v1.commit.commit_pb2 import Decision
from partita.v1.commit.three_phase_commit_pb2 import PreCommit, Ready, StateRequest


@safety("obedience")
def obedience(history: History) -> CheckResult:
    """A participant that votes yes decides only after a `Decision` has reached it."""
    for transaction in transactions_of(history):
        for node, vote in transaction.yes_votes.items():
            decision = transaction.decided.get(node)
            if decision and transaction.told_at.get(node, decision.at) >= decision.at:
                crash = last_crash(history, node, after=vote.at, before=decision.at)
                when = "after a crash " if crash else ""
                return Finding(
                    f"node {node} voted yes on {transaction}, and {when}{decision.verb} it though "
                    "no Decision had reached it",
                    tuple(sorted([vote.at, *crash, decision.at])),
                )
    return kept_if_any(history, lambda each: each.yes_votes, "no participant voted yes")


@safety("pre-commit")
def pre_commit(history: History) -> CheckResult:
    """Before any node commits, every participant that is up has been sent a `PreCommit`, but
    for the backup that decides. No node aborts while another is up that has sent `Ready` and
    has been sent no `Decision`."""
    for transaction in transactions_of(history):
        if finding := _early_commit(history, transaction) or _early_abort(history, transaction):
            return finding
    return kept_if_any(
        history,
        lambda each: each.decided and each.sends(PreCommit),
        "no transaction was decided after a PreCommit",
    )


def _early_commit(history: History, transaction: Transaction) -> Finding | None:
    if not (commit := transaction.first_commit):
        return None
    aware = {commit.node, *(sent.to for sent in transaction.sends(PreCommit, before=commit.at))}
    # A backup need send itself nothing.
    aware |= {sent.node for sent in transaction.sends(PreCommit, Decision, before=commit.at)}
    uncertain = [
        node
        for node in participants(history)
        if node not in aware and not last_crash(history, node, before=commit.at)
    ]
    if not uncertain:
        return None
    return Finding(
        f"node {commit.node} committed {transaction} before any PreCommit had been sent to "
        f"{name_nodes(uncertain)}. If all others now crash, a backup there has to abort",
        (commit.at,),
    )


def _early_abort(history: History, transaction: Transaction) -> Finding | None:
    if not (abort := transaction.first_abort):
        return None
    aware = {abort.node}
    for sent in transaction.sends(Decision, before=abort.at):
        aware |= {sent.node, sent.to}
    for ready in transaction.sends(Ready, before=abort.at):
        if ready.node not in aware and not last_crash(history, ready.node, before=abort.at):
            return Finding(
                f"node {abort.node} aborted {transaction} while node {ready.node} was up and "
                "committable. If all others now crash, a backup there has to commit",
                (ready.at, abort.at),
            )
    return None


@safety("one-backup")
def one_backup(history: History) -> CheckResult:
    """Two participants that are up do not both ask for states, within half of `timeout`, and
    then both send `PreCommit`.

    A StateRequest alone makes no backup: it may serve to find out who is up.
    """
    for transaction in transactions_of(history):
        asked: dict[int, Sent[StateRequest]] = {}
        acted_at: dict[int, int] = {}
        for sent in transaction.sends(StateRequest, PreCommit):
            if isinstance(sent.message, StateRequest):
                asked.setdefault(sent.node, sent)
            elif sent.node in asked:
                acted_at.setdefault(sent.node, sent.at)
        for first, second in pairwise(acted_at):
            together = abs(asked[first].time - asked[second].time) < history.params["timeout"] / 2
            if together and not last_crash(history, first, before=acted_at[second]):
                marks = asked[first].at, asked[second].at, acted_at[first], acted_at[second]
                return Finding(
                    f"{name_nodes(sorted([first, second]))} were backups for {transaction} at the "
                    "same time. If a node answers one and then crashes, they decide differently",
                    tuple(sorted(marks)),
                )
    return kept_if_any(
        history, lambda each: each.sends(StateRequest), "no participant asked for states"
    )
