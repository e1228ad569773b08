"""Holds the harness's connection to a hub in lockstep."""

from partita.cluster.exit_cause import diagnose_exit
from partita.cluster.machines import Machines
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.node.framing import FramedSocket
from partita.v1.hub.hub_pb2 import Turn, TurnResult


class LockstepClient:
    """Sends one turn at a time to the hub, and waits for what the nodes did in it."""

    def __init__(self, machines: Machines, hub_port: int, solution: Solution) -> None:
        self._machines, self._solution = machines, solution
        self._connection = FramedSocket(("127.0.0.1", machines.published(hub_port)), machines.token)

    def close(self) -> None:
        self._connection.socket.close()

    def step(self, turn: Turn) -> TurnResult:
        try:
            self._connection.send(turn.SerializeToString())
            while not (answers := self._connection.receive()):
                pass
        except OSError:
            raise MachineError("the cluster's hub has stopped.") from None
        return TurnResult.FromString(answers[0])

    def death(self, seat: int) -> Blame | str | None:
        if (words := self._machines.exit_output(seat)) is None:
            return None
        death = diagnose_exit(self._solution, seat, words)
        return death.blame or death.explanation
