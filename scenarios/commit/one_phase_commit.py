"""One-phase commit: the coordinator asks for no votes, so it commits what a participant cannot."""

from two_phase_commit import TwoPhaseCommit

from partita.v1.commit.commit_pb2 import Decision


class OnePhaseCommit(TwoPhaseCommit):
    async def all_vote_yes(self, transaction: int) -> bool:
        return True

    def on_decision(self, sender: int, message: Decision) -> None:
        if message.commit and not self.logged(message.transaction):
            self.prepare(message.transaction)
        super().on_decision(sender, message)
