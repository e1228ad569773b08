"""LeLann, Chang and Roberts: ids travel round a ring, and only the highest comes home."""

from partita import Node
from partita.v1.election.election_pb2 import ElectRequest, Leader
from partita.v1.election.lcr_pb2 import Candidate, Elected


class Lcr(Node):
    def __init__(self) -> None:
        self.successor = self.peers[0]
        self.awake = False

    def elect(self, request: ElectRequest) -> None:
        self.stand()

    def stand(self) -> None:
        if not self.awake:
            self.awake = True
            self.send(self.successor, Candidate(id=self.id))

    def on_candidate(self, sender: int, message: Candidate) -> None:
        if message.id > self.id:
            self.awake = True
            self.send(self.successor, message)
        elif message.id < self.id:
            self.stand()
        else:
            self.report(Leader(id=self.id))
            self.send(self.successor, Elected(id=self.id))

    def on_elected(self, sender: int, message: Elected) -> None:
        if message.id != self.id:
            self.report(Leader(id=message.id))
            self.send(self.successor, message)
