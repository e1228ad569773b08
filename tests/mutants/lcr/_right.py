"""A right LCR in small methods, for each mutant to override one of."""

from partita import Node
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.lcr_pb2 import Candidate, Elected


class Right(Node):
    def start(self):
        self.awake = False

    def elect(self, request):
        self.wake()

    def wake(self):
        if not self.awake:
            self.pass_on(self.id)

    def pass_on(self, candidate):
        self.awake = True
        self.send(self.peers[0], Candidate(id=candidate))

    def is_higher(self, candidate):
        return candidate > self.id

    def on_candidate(self, sender, message):
        if message.id == self.id:
            self.announce(self.id)
        elif self.is_higher(message.id):
            self.pass_on(message.id)
        else:
            self.on_lower()

    def on_lower(self):
        self.wake()

    def announce(self, winner):
        self.report(Leader(id=winner))
        self.send(self.peers[0], Elected(id=winner))

    def on_elected(self, sender, message):
        if message.id != self.id:
            self.announce(message.id)
