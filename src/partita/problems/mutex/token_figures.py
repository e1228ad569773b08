"""What reports and sweeps show of a token ring: where the token is, and what replacing it takes."""

from collections.abc import Iterator

from partita.kit import History, in_order
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.problems.mutex.problem import phases
from partita.problems.mutex.tokens import Move, moves, starter_of

_CHART = "Where the token is (node id)"


def figures(history: History) -> Iterator[Figure]:
    """Yields each node's phases, a chart of the token's way, and where one is lost or made."""
    yield from _phases(history)
    for move in moves(history):
        if move.state == "held":
            time_s = history.events[move.at].time
            yield Reading(_CHART, f"token {move.token}", time_s, move.node)
        if move.origin and move.token > 1:
            yield Caption(move.at, "new token")
        elif move.state == "lost" and move.node not in history.running:
            yield Caption(move.at, "token lost")


def _phases(history: History) -> Iterator[Phase]:
    """Yields the lock's own phases, and shows the token where a node has it and is not inside."""
    locks: dict[int, Phase] = {}
    holders: dict[int, int] = {}
    changes: list[Phase | Move] = in_order(phases(history), moves(history))
    for change in changes:
        at, node = change.at, change.node
        if isinstance(change, Phase):
            locks[node] = change
        elif change.state == "held":
            holders[change.token] = node
        else:
            holders.pop(change.token, None)
            if not change.sender:
                continue
            node = change.sender
        lock = locks.get(node, Phase(at, node))
        if node in holders.values() and not lock.strong:
            yield Phase(at, node, "has the token")
        else:
            yield Phase(at, node, lock.text, lock.strong)


def measures(history: History) -> dict[str, float]:
    """Returns the longest wait for the lock, and how many elections and tokens there were."""
    waits_s = (wait_s for entry, wait_s in history.latencies if entry.rpc == "Acquire")
    started = {
        (send.node, send.data) for _, send in history.peer_sends if starter_of(send) == send.node
    }
    return {
        "longest wait (ms)": 1000 * max(waits_s, default=0),
        "elections": len(started),
        "tokens": max((move.token for move in moves(history)), default=0),
    }
