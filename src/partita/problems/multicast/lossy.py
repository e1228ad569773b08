"""What the multicasts over lossy links have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from partita.kit import History, Model, Stream
from partita.kit.trace import Deliver, Send
from partita.problems.multicast.problem import MULTICAST
from partita.problems.multicast.workload import Workload, varied

LOSSY = Model(tolerates=frozenset({"loss", "duplicate"}))
LONGEST_TIMER_S = 10.0
"""The handouts allow any timer or back-off up to this."""

_IN_ONE_RUN = 12
_HABIT_GAPS, _HABIT_GAP_S = 3, 0.9

Sent = tuple[int, Send]


def _vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """Few enough that a quick timer, sending them all again across a cut, makes no storm."""
    keys = varied(choices, nodes, pause_s, LOSSY)
    most = _IN_ONE_RUN // len(keys["senders"])
    least, usual = keys["multicasts"]
    keys["multicasts"] = (most, most) if usual > _IN_ONE_RUN else (least, min(usual, most))
    return Workload.model_construct(**keys)


LOSSY_MULTICAST = replace(MULTICAST, vary=_vary)


def habit(sends: Iterable[Sent]) -> list[Sent]:
    """Some of the sends, if they go on for seconds. A short queue cannot explain those."""
    spaced: list[Sent] = []
    for position, send in sends:
        if not spaced or send.time - spaced[-1][1].time >= _HABIT_GAP_S:
            spaced.append((position, send))
        if len(spaced) > _HABIT_GAPS:
            return spaced
    return []


def goes_on(history: History, send: Send) -> bool:
    """It was so near the end that even the slowest timer would have found all done by then."""
    return history.is_late(send, 1.2 * LONGEST_TIMER_S)


def sends_of(history: History, type: str) -> list[Sent]:
    return [pair for pair in history.peer_sends if pair[1].type == type]


def arrivals_of(history: History, type: str) -> list[tuple[int, float, Send]]:
    """Each copy that reached another node, with the position and the time at which it did."""
    return [
        (position, deliver.time, send)
        for position, deliver in history.all(Deliver)
        if (send := history.send_by_number.get(deliver.message))
        and send.type == type
        and send.node != send.to
    ]
