"""agreement: A node reports each higher id that it passes on."""

from _right import Right

from partita.v1.election.election_pb2 import Leader


class Mutant(Right):
    def pass_on(self, candidate):
        if candidate > self.id:
            self.report(Leader(id=candidate))
        super().pass_on(candidate)
