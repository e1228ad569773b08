"""The harness's connection to a hub in lockstep."""

from collections.abc import Iterator
from queue import SimpleQueue

import grpc

from partita.cluster.autopsy import examine
from partita.cluster.machines import Machines
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.node import channel
from partita.v1.hub.hub_pb2 import Turn, TurnResult


class Turns:
    def __init__(self, machines: Machines, solution: Solution) -> None:
        self._machines, self._solution = machines, solution
        self._channel = grpc.insecure_channel(machines.address, channel.OPTIONS)
        self._turns: SimpleQueue[Turn | None] = SimpleQueue()
        self._results: Iterator[TurnResult] = self._channel.stream_stream(
            f"/{channel.SERVICE}/Step", Turn.SerializeToString, TurnResult.FromString
        )(iter(self._turns.get, None), metadata=((channel.SECRET_KEY, machines.token),))

    def close(self) -> None:
        self._turns.put(None)
        self._channel.close()

    def step(self, turn: Turn) -> TurnResult:
        self._turns.put(turn)
        try:
            return next(self._results)
        except (grpc.RpcError, StopIteration):
            raise MachineError("the cluster's hub has stopped.") from None

    def death(self, seat: int) -> Blame | str | None:
        if (words := self._machines.last_words(seat)) is None:
            return None
        death = examine(self._solution, seat, words)
        return death.blame or death.explanation
