"""The harness's connection to a hub in lockstep."""

from partita.cluster.autopsy import examine
from partita.cluster.machines import Machines
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.node.lane import Lane
from partita.v1.hub.hub_pb2 import Turn, TurnResult


class Turns:
    def __init__(self, machines: Machines, hub_port: int, solution: Solution) -> None:
        self._machines, self._solution = machines, solution
        self._lane = Lane(("127.0.0.1", machines.published(hub_port)), machines.token)

    def close(self) -> None:
        self._lane.socket.close()

    def step(self, turn: Turn) -> TurnResult:
        try:
            self._lane.send(turn.SerializeToString())
            while not (answers := self._lane.receive()):
                pass
        except OSError:
            raise MachineError("the cluster's hub has stopped.") from None
        return TurnResult.FromString(answers[0])

    def death(self, seat: int) -> Blame | str | None:
        if (words := self._machines.last_words(seat)) is None:
            return None
        death = examine(self._solution, seat, words)
        return death.blame or death.explanation
