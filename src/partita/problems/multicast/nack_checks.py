"""What a node asks for, and what that costs: the properties of `nack-multicast` alone."""

from collections import defaultdict

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse, when_calm
from partita.kit.text import plural, tally
from partita.problems.multicast.ledger import ledger
from partita.problems.multicast.lossy import Sent, arrivals_of, goes_on, habit, sends_of
from partita.v1.multicast.nack_multicast_pb2 import Data, Heartbeat, Nack


def _first_copies(history: History) -> dict[tuple[int, int, int], int]:
    """The position at which each Data first came, by origin, receiver and number."""
    return {
        (send.node, send.to, parse(Data, send.data).number): position
        for position, _, send in reversed(arrivals_of(history, "Data"))
    }


def _asks_needlessly(history: History) -> CheckResult:
    nacks = sends_of(history, "Nack")
    came = _first_copies(history) if nacks else {}
    needless: defaultdict[tuple[int, int, int], list[Sent]] = defaultdict(list)
    for position, send in nacks:
        keys = [(send.to, send.node, number) for number in parse(Nack, send.data).numbers]
        if keys and all(came.get(key, position) < position for key in keys):
            needless[keys[0]].append((position, send))
    for (origin, node, number), sends in needless.items():
        if habit(sends) and goes_on(history, sends[-1][1]):
            return Finding(
                f"node {node} was still asking node {origin} for its message {number} when the run "
                "ended, long after that had reached it",
                (came[origin, node, number], sends[-1][0]),
            )
    return None if nacks else NotJudged("no Nack was sent")


QUIESCENCE = Property(
    "quiescence",
    "A node stops asking once it has what it asked for.",
    _asks_needlessly,
    at_end=True,
)


def _announced_early(history: History) -> bool:
    """A Heartbeat passed its Data, which waited in the sender's own queue, and so showed a gap."""
    came = _first_copies(history)
    return any(
        came.get((send.node, send.to, parse(Heartbeat, send.data).last), position) > position
        for position, _, send in arrivals_of(history, "Heartbeat")
    )


def _too_dear(history: History) -> CheckResult:
    sends = [pair for pair in history.peer_sends if pair[1].type != "Heartbeat"]
    count, size = len(ledger(history).messages), len(history.scenario.nodes)
    most = count * (size - 1)
    if len(sends) <= most:
        return None if count else NotJudged("nothing was multicast")
    if _announced_early(history):
        return NotJudged("a Heartbeat passed its Data, and so showed a gap")
    return Finding(
        f"{plural(len(sends), 'message')} besides heartbeats for {plural(count, 'multicast')} on "
        f"{plural(size, 'node')}, but the limit is {most:,}, at N−1 per multicast when nothing is "
        f"lost ({tally(sends)})",
        (sends[most][0],),
    )


COST = when_calm(
    Property("message-cost", "", _too_dear, at_end=True),
    "N−1 messages per multicast, besides heartbeats",
)
