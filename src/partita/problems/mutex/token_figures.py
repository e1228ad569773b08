"""What reports and sweeps show of a token ring: where the token is, and what replacing it takes."""

from collections.abc import Iterator
from heapq import merge

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import Invoke, Return
from partita.problems.mutex.figures import phases
from partita.problems.mutex.tokens import Move, moves, starter_of

_CHART = "Where the token is (node id)"


def figures(history: History) -> Iterator[Figure]:
    trail = list(moves(history))
    yield from _phases(history, trail)
    for move in trail:
        if move.state == "held":
            time_s = history.events[move.position].time
            yield Reading(_CHART, f"token {move.token}", time_s, move.node)
        if move.origin and move.token > 1:
            yield Caption(move.position, "new token")
        elif move.state == "lost" and move.node not in history.running:
            yield Caption(move.position, "token lost")


def _phases(history: History, trail: list[Move]) -> Iterator[Phase]:
    """The lock's own phases, with the token shown wherever a node has it and is not inside."""
    locks: dict[int, Phase] = {}
    holders: dict[int, int] = {}
    changes: Iterator[Phase | Move] = merge(phases(history), trail, key=_position)
    for change in changes:
        position, node = _position(change), change.node
        if isinstance(change, Phase):
            locks[node] = change
        elif change.state == "held":
            holders[change.token] = node
        else:
            holders.pop(change.token, None)
            if not (node := change.sender):
                continue
        lock = locks.get(node, Phase(position, node))
        if node in holders.values() and not lock.strong:
            yield Phase(position, node, "has the token")
        else:
            yield Phase(position, node, lock.text, lock.strong)


def _position(change: Phase | Move) -> int:
    return change.at if isinstance(change, Phase) else change.position


def measures(history: History) -> dict[str, float]:
    asked = {invoke.call: invoke.time for _, invoke in history.all(Invoke)}
    entries = (event for _, event in history.all(Return) if event.rpc == "Acquire")
    waits_s = (entry.time - asked.get(entry.call, entry.time) for entry in entries)
    started = {(s.node, s.data) for _, s in history.peer_sends if starter_of(s) == s.node}
    return {
        "longest wait (ms)": 1000 * max(waits_s, default=0),
        "elections": len(started),
        "tokens": max((move.token for move in moves(history)), default=0),
    }
