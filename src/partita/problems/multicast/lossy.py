"""The model, workload and helpers that the multicasts over lossy links share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from google.protobuf.message import Message

from partita.kit import Delivered, History, Model, Sent, Stream
from partita.problems.multicast.problem import MULTICAST
from partita.problems.multicast.workload import MulticastWorkload

M = TypeVar("M", bound=Message)

LONGEST_TIMER_S = 10.0
"""The handouts allow any timer or back-off up to this."""
_MOST_MULTICASTS = 12
_SUSTAINED_GAPS = 3
_SUSTAINED_GAP_S = 0.9


class LossyWorkload(MulticastWorkload):
    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws so few multicasts that resending them all across a cut makes no message storm."""
        drawn = super().draw(choices, nodes, pause_s, params)
        assert drawn.senders and drawn.multicasts
        least, most = drawn.multicasts
        share = _MOST_MULTICASTS // len(drawn.senders)
        if most > _MOST_MULTICASTS:
            return drawn.but(multicasts=(share, share))
        return drawn.but(multicasts=(least, min(most, share)))


LOSSY_MODEL = Model(tolerates=frozenset({"loss", "duplicate"}))
LOSSY_MULTICAST = replace(MULTICAST, workload=LossyWorkload)


def deliveries_from_peers(history: History, kind: type[M]) -> list[Delivered[M]]:
    return [each for each in history.deliveries(kind) if each.sender != each.node]


def sustained_until(sends: Iterable[Sent[M]]) -> Sent[M] | None:
    """Returns the send by which these have gone on for longer than a short queue can explain."""
    spaced: list[Sent[M]] = []
    for sent in sends:
        if not spaced or sent.time - spaced[-1].time >= _SUSTAINED_GAP_S:
            spaced.append(sent)
        if len(spaced) > _SUSTAINED_GAPS:
            return sent
    return None


def is_near_end(history: History, sent: Sent[Message]) -> bool:
    """Returns True if the send came so late that even the slowest timer should have stopped."""
    return history.is_late(sent.event, 1.2 * LONGEST_TIMER_S)
