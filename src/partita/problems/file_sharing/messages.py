"""Selects peer messages, and pairs replies with their requests."""

from typing import Any, TypeVar

from google.protobuf.message import Message

from partita.kit import History, Sent, in_order

M = TypeVar("M", bound=Message)
R = TypeVar("R", bound=Message)


def sends_to_others(history: History, *kinds: type[Message]) -> list[Sent[Any]]:
    """Returns the messages of these types, without those that a node sent to itself."""
    return in_order(*map(history.sends_to_peers, kinds))


def requests_by_reply(history: History, request: type[M], reply: type[R]) -> dict[Sent[R], Sent[M]]:
    """Returns each reply of one type, with the request of the other type that it answers."""
    requests: dict[tuple[int, int], Sent[M]] = {}
    pairs: dict[Sent[R], Sent[M]] = {}
    sends: list[Sent[Any]] = in_order(history.sends(request), history.sends(reply))
    for sent in sends:
        if isinstance(sent.message, request):
            requests[sent.node, sent.event.call] = sent
        elif asked := requests.get((sent.to, -sent.event.call)):
            pairs[sent] = asked
    return pairs
