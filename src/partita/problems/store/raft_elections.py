"""Raft's elections: who votes for whom, and who leads."""

from collections.abc import Iterator

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Reported,
    Sent,
    group_by,
    in_order,
    per_history,
    safety,
)
from partita.kit.figures import Figure, Phase, Reading
from partita.kit.text import name_nodes
from partita.problems.store.raft_messages import RaftMessage, all_sends, deliveries, sends
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, Applied, Leader, RequestVote, Vote

Claim = Sent[AppendEntries] | Reported[Leader]
"""An event that shows who leads a term."""


@per_history
def _claims(history: History) -> list[Claim]:
    reports = [each for each in history.reports(Leader) if each.message.id]
    return in_order(sends(history, AppendEntries), reports)


def _leader(claim: Claim) -> int:
    return claim.node if isinstance(claim, Sent) else claim.message.id


def _describe(claim: Claim) -> str:
    if isinstance(claim, Sent):
        return f"node {claim.node} sent AppendEntries"
    return f"node {claim.node} reported Leader {claim.message.id}"


def led_terms(history: History) -> set[int]:
    """Returns the terms in which some node acted as the leader."""
    return {claim.message.term for claim in _claims(history) if _leader(claim) == claim.node}


@safety("one-leader")
def one_leader(history: History) -> CheckResult:
    """In each term at most one node sends `AppendEntries` or is reported as `Leader`, and only once
    it has the votes of a majority in that term."""
    granted = (vote for vote in deliveries(history, Vote) if vote.message.granted)
    votes = group_by(granted, lambda vote: (vote.node, vote.message.term))
    first_claims: dict[int, Claim] = {}
    size = len(history.nodes)
    for claim in _claims(history):
        term, leader = claim.message.term, _leader(claim)
        first = first_claims.setdefault(term, claim)
        if _leader(first) != leader:
            text = f"term {term} has two leaders: {_describe(first)}, and {_describe(claim)}"
            return Finding(text, (first.at, claim.at))
        if first is claim and history.from_boot:
            voters = {vote.sender for vote in votes[leader, term] if vote.at < claim.at}
            if len(voters) < size // 2:
                return Finding(
                    f"{_describe(claim)} in term {term}, but the only votes that node {leader} had "
                    f"in that term were from {name_nodes(sorted({leader, *voters}))}. That is no "
                    f"majority of {size}",
                    (claim.at,),
                )
    return None if first_claims else NotJudged("no node led")


@safety("one-vote")
def one_vote(history: History) -> CheckResult:
    """A node votes for one candidate in a term, even if it restarts. A `RequestVote` is a vote for
    its sender."""
    granted = [vote for vote in sends(history, Vote) if vote.message.granted]
    votes: list[Sent[RequestVote | Vote]] = in_order(sends(history, RequestVote), granted)
    first_votes: dict[tuple[int, int], tuple[int, int]] = {}
    for vote in votes:
        node, term = vote.node, vote.message.term
        choice = vote.to if isinstance(vote.message, Vote) else node
        first_at, first = first_votes.setdefault((node, term), (vote.at, choice))
        if first != choice:
            names = ["itself" if each == node else f"node {each}" for each in (first, choice)]
            text = f"in term {term}, node {node} voted for {' and for '.join(names)}"
            if any(c.node == node and first_at < c.at < vote.at for c in history.faults("crash")):
                text += ". It crashed in between: was the first vote on its disk?"
            return Finding(text, (first_at, vote.at))
    return None if votes else NotJudged("no node voted")


def figures(history: History) -> Iterator[Figure]:
    """Yields each node's role in each term, and how far it has applied the log."""
    events: list[Sent[RaftMessage] | Reported[Applied] | Injected] = in_order(
        all_sends(history), history.reports(Applied), history.faults("crash")
    )
    shown: dict[int, tuple[int, str]] = {}
    for event in events:
        if isinstance(event, Injected):
            shown.pop(event.node, None)
        elif isinstance(event, Reported):
            yield Reading("Applied (index)", f"node {event.node}", event.time, event.message.index)
        else:
            message = event.message
            term, old_role = shown.get(event.node, (0, ""))
            role = _role(message, term, old_role)
            shown[event.node] = max(term, message.term), role
            if role != old_role:
                yield Phase(event.at, event.node, role, strong=isinstance(message, AppendEntries))


def _role(message: RaftMessage, old_term: int, old_role: str) -> str:
    """Returns the role that a message shows of its sender. A follower's is empty."""
    if isinstance(message, AppendEntries):
        return f"leads term {message.term}"
    if isinstance(message, RequestVote):
        return f"stands in term {message.term}"
    follows = message.term > old_term or (isinstance(message, AppendReply) and message.success)
    return "" if follows else old_role


def measures(history: History) -> dict[str, float]:
    return {"leaders": len(led_terms(history))}
