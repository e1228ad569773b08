"""Relays frames in lockstep, where the harness keeps the fabric and the hub only passes them on."""

import asyncio
from collections.abc import Callable, Iterable

from partita.cluster.hub.connection import NodeConnection
from partita.v1.hub.hub_pb2 import FromNode, Said, ToNode, Turn, TurnResult

_MAX_FRAMES = 2_000
_LONGEST_TURN_S = 1.0


class LockstepRelay:
    """Hands out the frames of one turn, and answers once every node is idle again."""

    def __init__(self, hand: Callable[[int, ToNode], None]) -> None:
        self._hand = hand
        self._said: list[Said] = []
        self._busy: list[int] = []
        """A seat for each frame that has yet to be answered with a rest."""
        self._waiting: tuple[Callable[[bytes], None], asyncio.TimerHandle] | None = None

    def turn(self, turn: Turn, answer: Callable[[bytes], None]) -> None:
        for told in turn.told:
            self._busy.append(told.seat)
            self._hand(told.seat, told.frame)
        wait_s = _LONGEST_TURN_S if self._busy else min(turn.wait_s, _LONGEST_TURN_S)
        self._waiting = answer, asyncio.get_running_loop().call_later(wait_s, self._answer)
        self._answer_if_due()

    def hear(self, connection: NodeConnection, frames: Iterable[FromNode]) -> None:
        for frame in frames:
            self._said.append(Said(seat=connection.seat, frame=frame))
            for _ in range(min(frame.rest.answers, self._busy.count(connection.seat))):
                self._busy.remove(connection.seat)
        self._answer_if_due()

    def lost(self, connection: NodeConnection) -> None:
        """Ends the turn, since a node's stream has ended.

        The seat stays busy, which makes the harness look at its process.
        """
        self._answer()

    def _answer_if_due(self) -> None:
        if (self._said and not self._busy) or len(self._said) >= _MAX_FRAMES:
            self._answer()

    def _answer(self) -> None:
        if self._waiting:
            (answer, timer), self._waiting = self._waiting, None
            timer.cancel()
            said, self._said = self._said, []
            answer(TurnResult(said=said, busy=self._busy).SerializeToString())
