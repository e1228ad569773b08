"""Relays frames in lockstep, where the harness keeps the fabric and the hub only passes them on."""

import asyncio
from collections.abc import Callable, Iterable

from partita.cluster.hub.connection import NodeConnection
from partita.v1.hub.hub_pb2 import FromNode, FromSeat, ToNode, Turn, TurnResult

_MAX_FRAMES = 2_000
_LONGEST_TURN_S = 1.0


class LockstepRelay:
    """Hands out the frames of one turn, and answers once every node is idle again."""

    def __init__(self, hand: Callable[[int, ToNode], None]) -> None:
        self._hand = hand
        self._outputs: list[FromSeat] = []
        self._busy: list[int] = []
        """A seat for each frame that has yet to be answered with a rest."""
        self._waiting: tuple[Callable[[bytes], None], asyncio.TimerHandle] | None = None

    def turn(self, turn: Turn, answer: Callable[[bytes], None]) -> None:
        for each in turn.inputs:
            self._busy.append(each.seat)
            self._hand(each.seat, each.frame)
        wait_s = _LONGEST_TURN_S if self._busy else min(turn.wait_s, _LONGEST_TURN_S)
        self._waiting = answer, asyncio.get_running_loop().call_later(wait_s, self._answer)
        self._answer_if_due()

    def hear(self, connection: NodeConnection, frames: Iterable[FromNode]) -> None:
        for frame in frames:
            self._outputs.append(FromSeat(seat=connection.seat, frame=frame))
            for _ in range(min(frame.rest.answers, self._busy.count(connection.seat))):
                self._busy.remove(connection.seat)
        self._answer_if_due()

    def lost(self, connection: NodeConnection) -> None:
        """Ends the turn, since a node's stream has ended.

        The seat stays busy, which makes the harness look at its process.
        """
        self._answer()

    def _answer_if_due(self) -> None:
        if (self._outputs and not self._busy) or len(self._outputs) >= _MAX_FRAMES:
            self._answer()

    def _answer(self) -> None:
        if self._waiting:
            (answer, timer), self._waiting = self._waiting, None
            timer.cancel()
            outputs, self._outputs = self._outputs, []
            answer(TurnResult(outputs=outputs, busy=self._busy).SerializeToString())
