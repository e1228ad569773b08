"""Follows the tokens of a ring through a trace, by its messages and entries."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Inject, Return, Send
from partita.v1.mutex.token_ring_pb2 import Election

Origin = Literal["start", "election", "copy"]


@dataclass(frozen=True, slots=True)
class Move:
    """From this event on, the token is at `node`, on its way to it, or lost with it."""

    at: int
    token: int
    """Tokens are numbered from 1, as they appear."""
    state: Literal["held", "sent", "lost"]
    node: int
    sender: int = 0
    origin: Origin | None = None
    """On a token's first move: the node used it without having received it, and this is why."""


@per_history
def moves(history: History) -> list[Move]:
    """Returns every move of every token, in order.

    A node shows that it has a token by letting its client in or by sending a Token. A token that
    never arrives is lost as it is sent, and is the same token if its sender tries again.
    """
    tracker = _Tracker(history)
    for at, event in history.merged(Send, Deliver, Return, Inject):
        if isinstance(event, Send):
            if event.type == "Token" and event.node not in tracker.down:
                tracker.send(at, event)
        elif isinstance(event, Deliver):
            tracker.deliver(at, event)
        elif isinstance(event, Return):
            if event.rpc == "Acquire" and event.node not in tracker.down:
                tracker.use(at, event.node)
        elif isinstance(event, Inject) and event.fault.node:
            if event.fault.kind == "restart":
                tracker.down.discard(event.fault.node)
            elif event.fault.kind == "crash":
                tracker.crash(at, event.fault.node)
    return tracker.moves


class _Tracker:
    """Knows where each token is, as the events of a trace are passed to it in order."""

    def __init__(self, history: History) -> None:
        self.moves: list[Move] = []
        self.down: set[int] = set()
        self._sends = history.send_by_number
        self._delivered = history.delivered_at
        self._new_tokens = count(1)
        self._held: dict[int, list[int]] = {}
        """By node."""
        self._in_flight: dict[int, Move] = {}
        """By the number of the message."""
        self._last_passed: dict[int, int] = {}
        """By node."""
        self._lost: set[int] = set()
        self._origins: dict[int, Origin] = {}
        """By node: where a token would come from, if it used one that it does not hold."""

    def use(self, at: int, node: int) -> None:
        """Notes that the node has a token. If it held none, one appears there."""
        if self._held.get(node):
            return
        origin = self._origins.get(node, "start")
        if origin == "copy" and self._last_passed[node] in self._lost:
            move = Move(at, self._last_passed[node], "held", node)
            self._lost.remove(move.token)
        else:
            move = Move(at, next(self._new_tokens), "held", node, origin=origin)
        self._held[node] = [move.token]
        self.moves.append(move)

    def send(self, at: int, send: Send) -> None:
        self.use(at, send.node)
        token = self._held[send.node].pop(0)
        self._last_passed[send.node] = token
        self._origins[send.node] = "copy"
        if send.message in self._delivered:
            move = self._in_flight[send.message] = Move(at, token, "sent", send.to, send.node)
        else:
            move = Move(at, token, "lost", send.to, send.node)
            self._lost.add(token)
        self.moves.append(move)

    def deliver(self, at: int, deliver: Deliver) -> None:
        if sent := self._in_flight.pop(deliver.message, None):
            self._held.setdefault(deliver.node, []).append(sent.token)
            self.moves.append(Move(at, sent.token, "held", deliver.node, sent.sender))
        elif (send := self._sends.get(deliver.message)) and starter_of(send) == deliver.node:
            self._origins[deliver.node] = "election"

    def crash(self, at: int, node: int) -> None:
        self.down.add(node)
        self._origins.pop(node, None)
        for token in self._held.pop(node, ()):
            self._lost.add(token)
            self.moves.append(Move(at, token, "lost", node))


def starter_of(send: Send) -> int | None:
    """Returns the node that started an Election, or None for any other message."""
    return parse(Election, send.data).starter if send.type == "Election" else None
