"""The messages that Raft's properties read: not pre-votes, which bind nobody, nor self-sends."""

from typing import Any, TypeVar

from partita.kit import Delivered, History, Injected, Reported, Sent, in_order, per_history
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, RequestVote, Vote

RaftMessage = RequestVote | Vote | AppendEntries | AppendReply
RaftEvent = Sent[Any] | Delivered[Any] | Reported[Any] | Injected
M = TypeVar("M", bound=RaftMessage)


def sends(history: History, kind: type[M]) -> list[Sent[M]]:
    found: list[Sent[Any]] = history.sends_to_peers(kind)
    if kind in (RequestVote, Vote):
        return [each for each in found if not each.message.pre_vote]
    return found


def deliveries(history: History, kind: type[M]) -> list[Delivered[M]]:
    found: list[Delivered[Any]] = [
        each for each in history.deliveries(kind) if each.sender != each.sent.to
    ]
    if kind in (RequestVote, Vote):
        return [each for each in found if not each.message.pre_vote]
    return found


@per_history
def all_sends(history: History) -> list[Sent[RaftMessage]]:
    return in_order(
        sends(history, RequestVote),
        sends(history, Vote),
        sends(history, AppendEntries),
        sends(history, AppendReply),
    )


def several_nodes(history: History) -> str | None:
    """A need of the properties that read votes and replies."""
    return None if len(history.nodes) > 1 else "a single node sends no messages"
