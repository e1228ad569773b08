"""Where a ring's tokens are, read from its messages and entries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from partita.kit import History, parse
from partita.kit.trace import Deliver, Inject, Return, Send
from partita.v1.mutex.token_ring_pb2 import Election

Origin = Literal["start", "election", "copy"]


@dataclass(frozen=True, slots=True)
class Move:
    """From this event on, the token is at `node`, on its way to it, or lost with it."""

    position: int
    token: int
    """Tokens are numbered from 1, as they appear."""
    state: Literal["held", "sent", "lost"]
    node: int
    sender: int = 0
    origin: Origin | None = None
    """On a token's first move: the node used it without having received it, and this is why."""


def moves(history: History) -> Iterator[Move]:
    """A node shows that it has a token by letting its client in or by sending a Token.

    One that never arrives is lost as it is sent, and is the same token if its sender tries again.
    """
    arriving = {deliver.message for _, deliver in history.all(Deliver)}
    numbers, down = count(1), set[int | None]()
    held: dict[int, list[int]] = {}
    flying: dict[int, Move] = {}
    passed: dict[int, int] = {}
    lost: set[int] = set()
    origins: dict[int, Origin] = {}

    def show(position: int, node: int) -> Iterator[Move]:
        if held.get(node):
            return
        origin = origins.get(node, "start")
        again = origin == "copy" and passed[node] in lost
        held[node] = [token := passed[node] if again else next(numbers)]
        lost.discard(token)
        yield Move(position, token, "held", node, origin=None if again else origin)

    for position, event in history.merged(Send, Deliver, Return, Inject):
        if isinstance(event, Send):
            if event.type == "Token" and event.node not in down:
                yield from show(position, event.node)
                passed[event.node], origins[event.node] = held[event.node].pop(0), "copy"
                move = Move(position, passed[event.node], "sent", event.to, event.node)
                if event.message in arriving:
                    flying[event.message] = move
                else:
                    lost.add(move.token)
                    move = replace(move, state="lost")
                yield move
        elif isinstance(event, Deliver):
            send = history.send_by_number.get(event.message)
            if came := flying.pop(event.message, None):
                held.setdefault(event.node, []).append(came.token)
                yield Move(position, came.token, "held", event.node, came.sender)
            elif send and starter_of(send) == event.node:
                origins[event.node] = "election"
        elif isinstance(event, Return):
            if event.rpc == "Acquire" and event.node not in down:
                yield from show(position, event.node)
        elif isinstance(event, Inject) and (node := event.fault.node):
            if event.fault.kind == "restart":
                down.discard(node)
            elif event.fault.kind == "crash":
                down.add(node)
                origins.pop(node, None)
                for token in held.pop(node, ()):
                    lost.add(token)
                    yield Move(position, token, "lost", node)


def starter_of(send: Send) -> int | None:
    return parse(Election, send.data).starter if send.type == "Election" else None


def passes(history: History) -> list[tuple[int, Send]]:
    return [pair for pair in history.peer_sends if pair[1].type == "Token"]
