"""Two-phase commit with presumed abort: of a coordinator's decisions, only a commit is logged."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from partita import Node
from partita.v1.commit.commit_pb2 import (
    Ack,
    Decided,
    Decision,
    Outcome,
    Prepare,
    Transaction,
    Vote,
    Work,
)
from partita.v1.commit.two_phase_commit_pb2 import Inquiry


class Ballot(NamedTuple):
    missing: set[int]  # The participants that have yet to vote.
    outcome: asyncio.Future[bool]


class TwoPhaseCommit(Node):
    """The disk has a record for each transaction. A participant's is `prepared`, `committed` or
    `aborted`. The coordinator's is `announcing` while a commit lacks Acks, and then `done`."""

    def start(self) -> None:
        self.work: dict[int, Work] = {}
        self.ballots: dict[int, Ballot] = {}
        self.unacked: dict[int, set[int]] = {}
        for transaction in map(int, self.disk):
            if self.logged(transaction) == "announcing":
                asyncio.create_task(self.announce(transaction))
            elif self.logged(transaction) == "prepared":
                asyncio.create_task(self.inquire(transaction))

    def log(self, transaction: int, state: str, change: str = "") -> None:
        self.disk[str(transaction)] = {"state": state, "change": change}

    def logged(self, transaction: int, field: str = "state") -> str:
        return str(self.disk.get(str(transaction), {}).get(field, ""))

    # The coordinator.

    async def commit(self, request: Transaction) -> Outcome:
        transaction = request.transaction
        commit = await self.all_vote_yes(transaction)
        if commit:
            self.log(transaction, "announcing")  # This write is the commit.
            asyncio.create_task(self.announce(transaction))
        else:
            self.broadcast(Decision(transaction=transaction, commit=False))
        self.report(Decided(transaction=transaction, commit=commit))
        return Outcome(committed=commit)

    async def all_vote_yes(self, transaction: int) -> bool:
        ballot = Ballot(set(self.peers), asyncio.get_running_loop().create_future())
        self.ballots[transaction] = ballot
        self.broadcast(Prepare(transaction=transaction))
        commit = False
        with suppress(TimeoutError):
            commit = await asyncio.wait_for(ballot.outcome, self.params["timeout"])
        del self.ballots[transaction]
        return commit

    def on_vote(self, sender: int, message: Vote) -> None:
        ballot = self.ballots.get(message.transaction)
        if ballot is None or ballot.outcome.done():
            return
        ballot.missing.discard(sender)
        if not message.yes:
            ballot.outcome.set_result(False)
        elif not ballot.missing:
            ballot.outcome.set_result(True)

    async def announce(self, transaction: int) -> None:
        self.unacked[transaction] = missing = set(self.peers)
        while missing:
            for participant in sorted(missing):
                self.send(participant, Decision(transaction=transaction, commit=True))
            await asyncio.sleep(self.params["timeout"])

    def on_ack(self, sender: int, message: Ack) -> None:
        if missing := self.unacked.get(message.transaction):
            missing.discard(sender)
            if not missing:
                del self.unacked[message.transaction]
                self.log(message.transaction, "done")

    def on_inquiry(self, sender: int, message: Inquiry) -> None:
        if message.transaction not in self.ballots:  # With no record, it has aborted.
            commit = bool(self.logged(message.transaction))
            self.send(sender, Decision(transaction=message.transaction, commit=commit))

    # A participant.

    def execute(self, request: Work) -> None:
        self.work[request.transaction] = request

    def on_prepare(self, sender: int, message: Prepare) -> None:
        transaction = message.transaction
        if not self.logged(transaction) and self.prepare(transaction):
            asyncio.create_task(self.inquire(transaction))
        self.send(sender, Vote(transaction=transaction, yes=self.logged(transaction) != "aborted"))

    def prepare(self, transaction: int) -> bool:
        work = self.work.get(transaction)  # A crash may have taken it.
        if work is None or not work.can_commit:
            self.decide(transaction, commit=False)
            return False
        self.log(transaction, "prepared", work.change)
        return True

    async def inquire(self, transaction: int) -> None:
        """Asks for the decision until it comes. A prepared participant may not decide alone."""
        await asyncio.sleep(self.params["timeout"])
        while self.logged(transaction) == "prepared":
            self.send(self.nodes_with("coordinator")[0], Inquiry(transaction=transaction))
            await asyncio.sleep(self.params["timeout"])

    def on_decision(self, sender: int, message: Decision) -> None:
        transaction = message.transaction
        if self.logged(transaction) in ("", "prepared"):
            self.decide(transaction, commit=message.commit)
        self.send(sender, Ack(transaction=transaction))

    def decide(self, transaction: int, *, commit: bool) -> None:
        """Reports the decision and then logs it, so a crash in between only repeats the report."""
        change = self.logged(transaction, "change") if commit else ""
        self.report(Decided(transaction=transaction, commit=commit, change=change))
        self.log(transaction, "committed" if commit else "aborted")
        self.work.pop(transaction, None)
