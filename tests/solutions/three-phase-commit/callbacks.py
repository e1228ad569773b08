"""Three-phase commit on callbacks, with one round of questions open for each kind of answer."""

import asyncio

from partita import Node
from partita.v1.commit.commit_pb2 import Decided, Decision, Outcome, Prepare, Vote
from partita.v1.commit.three_phase_commit_pb2 import (
    ABORTED,
    COMMITTABLE,
    COMMITTED,
    UNCERTAIN,
    PreCommit,
    Ready,
    State,
    StateRequest,
)


class CallbackCommit(Node):
    def start(self):
        self.work, self.phase, self.rounds, self.outcomes = {}, {}, {}, {}
        self.others = [node for node in self.nodes_with("participant") if node != self.id]

    def timeout(self):
        return self.params["timeout"]

    def later(self, timeouts, action, *arguments):
        asyncio.get_running_loop().call_later(timeouts * self.timeout(), action, *arguments)

    def ask(self, question, answer, then):
        key = question.transaction, answer
        self.rounds[key] = {}, then
        for node in self.others:
            self.send(node, question)
        self.later(1, self.end_round, key)

    def hear(self, sender, message):
        if (key := (message.transaction, type(message))) in self.rounds:
            self.rounds[key][0][sender] = message
            if len(self.rounds[key][0]) == len(self.others):
                self.end_round(key)

    on_vote = on_ready = on_state = hear

    def end_round(self, key):
        if key in self.rounds:
            answers, then = self.rounds.pop(key)
            then(key[0], list(answers.values()))

    async def commit(self, request):
        outcome = self.outcomes[request.transaction] = asyncio.get_running_loop().create_future()
        self.ask(Prepare(transaction=request.transaction), Vote, self.after_votes)
        return Outcome(committed=await outcome)

    def after_votes(self, number, votes):
        if sum(vote.yes for vote in votes) == len(self.others):
            self.pre_commit(number)
        else:
            self.announce(number, False)

    def pre_commit(self, number):
        self.ask(PreCommit(transaction=number), Ready, self.after_readies)

    def after_readies(self, number, readies):
        self.announce(number, True)

    def announce(self, number, commit):
        self.decide(number, commit)
        for node in self.others:
            self.send(node, Decision(transaction=number, commit=commit))
        if number in self.outcomes:
            self.outcomes.pop(number).set_result(commit)

    def await_turn(self, number):
        self.later(3 * self.rank(), self.take_turn, number)

    def rank(self):
        return 1 + sum(node < self.id for node in self.others)

    def take_turn(self, number):
        if self.phase[number] in (UNCERTAIN, COMMITTABLE):
            self.back_up(number)

    def back_up(self, number):
        self.ask(StateRequest(transaction=number), State, self.after_states)

    def after_states(self, number, states):
        phases = {self.phase[number], *(state.phase for state in states)}
        if ABORTED in phases or phases == {UNCERTAIN}:
            self.announce(number, False)
        else:
            self.align(number)

    def align(self, number):
        self.pre_commit(number)

    def execute(self, request):
        self.work[request.transaction] = request

    def on_prepare(self, sender, message):
        number = message.transaction
        if yes := self.work[number].can_commit:
            self.phase[number] = UNCERTAIN
            self.await_turn(number)
        else:
            self.decide(number, False)
        self.send(sender, Vote(transaction=number, yes=yes))

    def on_pre_commit(self, sender, message):
        if self.phase[message.transaction] == UNCERTAIN:
            self.phase[message.transaction] = COMMITTABLE
        self.send(sender, Ready(transaction=message.transaction))

    def on_state_request(self, sender, message):
        number = message.transaction
        if number not in self.phase:
            self.decide(number, False)
        self.send(sender, State(transaction=number, phase=self.phase[number]))

    def on_decision(self, sender, message):
        self.decide(message.transaction, message.commit)

    def on_ack(self, sender, message):
        pass

    def decide(self, number, commit):
        if self.phase.get(number) not in (COMMITTED, ABORTED):
            self.phase[number] = COMMITTED if commit else ABORTED
            change = self.work[number].change if commit and number in self.work else ""
            self.report(Decided(transaction=number, commit=commit, change=change))
