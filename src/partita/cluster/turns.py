"""The harness's connection to a hub in lockstep."""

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
        self._step = self._channel.unary_unary(
            f"/{channel.SERVICE}/Step", Turn.SerializeToString, TurnResult.FromString
        )
        self._secret = ((channel.SECRET_KEY, machines.token),)

    def close(self) -> None:
        self._channel.close()

    def step(self, turn: Turn) -> TurnResult:
        try:
            result: TurnResult = self._step(turn, metadata=self._secret)
        except grpc.RpcError:
            raise MachineError("the cluster's hub has stopped.") from None
        return result

    def death(self, seat: int) -> Blame | str | None:
        if (words := self._machines.last_words(seat)) is None:
            return None
        death = examine(self._solution, seat, words)
        return death.blame or death.explanation
