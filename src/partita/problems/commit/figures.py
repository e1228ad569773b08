"""What reports and sweeps show of a commit protocol."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from partita.kit import History, Sent
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.problems.commit.transactions import NodeDecision, transactions_of
from partita.v1.commit.commit_pb2 import Vote


class _Doubt(NamedTuple):
    """The stretch from a participant's yes to its decision, or to the run's end if it had none."""

    vote: Sent[Vote]
    decision: NodeDecision | None
    milliseconds: float


def _doubts(history: History) -> Iterator[_Doubt]:
    for transaction in transactions_of(history):
        for node, vote in transaction.yes_votes.items():
            decision = transaction.decided.get(node)
            until = decision.at if decision else len(history.events) - 1
            if until > vote.at:
                yield _Doubt(vote, decision, 1000 * (history.events[until].time - vote.time))


def _phases(history: History) -> Iterator[Phase]:
    """Yields when each participant is in doubt. A restart does not end that."""
    changes = [(restart.at, restart.node, 0) for restart in history.faults("restart")]
    for vote, decision, _ in _doubts(history):
        changes.append((vote.at, vote.node, 1))
        if decision:
            changes.append((decision.at, vote.node, -1))
    doubts = Counter[int]()
    for at, node, change in sorted(changes):
        doubts[node] += change
        yield Phase(at, node, "in doubt", strong=True) if doubts[node] else Phase(at, node)


def figures(history: History) -> Iterator[Figure]:
    yield from _phases(history)
    for transaction in transactions_of(history):
        for first in transaction.decided.values():
            yield Caption(first.at, f"{'commit' if first.commit else 'abort'} {transaction.number}")
    for vote, decision, milliseconds in _doubts(history):
        if decision:
            yield Reading(
                "Time in doubt (ms)", f"node {vote.node}", vote.time, milliseconds, "dots"
            )


def measures(history: History) -> dict[str, float]:
    found = {}
    if transactions := transactions_of(history):
        found["committed (%)"] = 100 * fmean(bool(each.first_commit) for each in transactions)
    doubts_ms = [
        doubt.milliseconds
        for doubt in _doubts(history)
        if doubt.decision or doubt.vote.node in history.running
    ]
    if doubts_ms:
        found["longest doubt (ms)"] = max(doubts_ms)
    return found
