"""Three-phase commit. The participants take turns as backup, in the order of their ids."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from google.protobuf.message import Message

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
from partita.v1.commit.three_phase_commit_pb2 import (
    ABORTED,
    COMMITTABLE,
    COMMITTED,
    UNCERTAIN,
    Phase,
    PreCommit,
    Ready,
    State,
    StateRequest,
)

TURN = 3  # In timeouts: two rounds, and the time for a Prepare and a Decision to travel.


class ThreePhaseCommit(Node):
    def start(self) -> None:
        self.others = [node for node in self.nodes_with("participant") if node != self.id]
        self.work: dict[int, Work] = {}
        self.phases: dict[int, Phase] = {}
        # By transaction, the answers to the coordinator or backup, by their senders.
        self.votes: defaultdict[int, dict[int, bool]] = defaultdict(dict)
        self.readies: defaultdict[int, set[int]] = defaultdict(set)
        self.states: defaultdict[int, dict[int, Phase]] = defaultdict(dict)
        self.answered: defaultdict[int, asyncio.Event] = defaultdict(asyncio.Event)

    # The coordinator, and a backup.

    async def commit(self, request: Transaction) -> Outcome:
        transaction = request.transaction
        await self.ask_all(transaction, Prepare(transaction=transaction))
        votes = self.votes[transaction]
        commit = all(votes.get(node) for node in self.others)
        if commit:
            await self.ask_all(transaction, PreCommit(transaction=transaction))
        self.announce(transaction, commit=commit)
        return Outcome(committed=commit)

    async def run_termination_protocol(self, transaction: int) -> None:
        """Takes over as backup in its turn, when each node before it has finished or crashed."""
        rank = 1 + self.nodes_with("participant").index(self.id)
        await asyncio.sleep(rank * TURN * self.params["timeout"])
        if self.has_decided(transaction):
            return
        await self.ask_all(transaction, StateRequest(transaction=transaction))
        phases = {self.phases[transaction], *self.states[transaction].values()}
        commit = ABORTED not in phases and phases != {UNCERTAIN}
        if commit and COMMITTED not in phases:
            await self.ask_all(transaction, PreCommit(transaction=transaction))
        self.announce(transaction, commit=commit)

    async def ask_all(self, transaction: int, question: Message) -> None:
        """Asks the other participants. One that is silent for a timeout has crashed."""
        self.answered[transaction].clear()
        for node in self.others:
            self.send(node, question)
        with suppress(TimeoutError):
            if self.others:
                await asyncio.wait_for(self.answered[transaction].wait(), self.params["timeout"])

    def check_answers(self, transaction: int, answers: int) -> None:
        if answers == len(self.others):
            self.answered[transaction].set()

    def on_vote(self, sender: int, message: Vote) -> None:
        self.votes[message.transaction][sender] = message.yes
        self.check_answers(message.transaction, len(self.votes[message.transaction]))

    def on_ready(self, sender: int, message: Ready) -> None:
        self.readies[message.transaction].add(sender)
        self.check_answers(message.transaction, len(self.readies[message.transaction]))

    def on_state(self, sender: int, message: State) -> None:
        self.states[message.transaction][sender] = message.phase
        self.check_answers(message.transaction, len(self.states[message.transaction]))

    def announce(self, transaction: int, *, commit: bool) -> None:
        self.decide(transaction, commit=commit)
        for node in self.others:
            self.send(node, Decision(transaction=transaction, commit=commit))

    def on_ack(self, sender: int, message: Ack) -> None:
        """With every Ack, a real coordinator could forget the transaction."""

    # A participant.

    def execute(self, request: Work) -> None:
        self.work[request.transaction] = request

    def on_prepare(self, sender: int, message: Prepare) -> None:
        transaction = message.transaction
        work = self.work.get(transaction)
        if work is None or not work.can_commit:
            self.decide(transaction, commit=False)
        elif transaction not in self.phases:
            self.phases[transaction] = UNCERTAIN
            asyncio.create_task(self.run_termination_protocol(transaction))
        self.send(sender, Vote(transaction=transaction, yes=self.phases[transaction] != ABORTED))

    def on_pre_commit(self, sender: int, message: PreCommit) -> None:
        if self.phases.get(message.transaction) == UNCERTAIN:
            self.phases[message.transaction] = COMMITTABLE
        self.send(sender, Ready(transaction=message.transaction))

    def on_state_request(self, sender: int, message: StateRequest) -> None:
        transaction = message.transaction
        if transaction not in self.phases:
            self.decide(transaction, commit=False)
        self.send(sender, State(transaction=transaction, phase=self.phases[transaction]))

    def on_decision(self, sender: int, message: Decision) -> None:
        self.decide(message.transaction, commit=message.commit)
        self.send(sender, Ack(transaction=message.transaction))

    def has_decided(self, transaction: int) -> bool:
        return self.phases.get(transaction) in (COMMITTED, ABORTED)

    def decide(self, transaction: int, *, commit: bool) -> None:
        if not self.has_decided(transaction):
            self.phases[transaction] = COMMITTED if commit else ABORTED
            change = self.work.pop(transaction, Work()).change if commit else ""
            self.report(Decided(transaction=transaction, commit=commit, change=change))
