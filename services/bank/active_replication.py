"""Active replication: all replicas apply all operations in one order, and a front end votes."""

import asyncio

from partita import Node
from partita.v1.bank.active_replication_pb2 import Answer, Ordered, Submit
from partita.v1.bank.bank_pb2 import Applied, Operation, Result


def result_of(operation: Operation, balance: int) -> Result:
    match operation.kind:
        case Operation.OPEN:
            balance = operation.amount
        case Operation.DEPOSIT:
            balance += operation.amount
        case Operation.WITHDRAW if operation.amount > balance:
            return Result(balance=balance, refused=True)
        case Operation.WITHDRAW:
            balance -= operation.amount
        case Operation.INTEREST:
            balance += balance * operation.amount // 100
    return Result(balance=balance)


class ActiveReplica(Node):
    def __init__(self) -> None:
        (self.sequencer,) = self.nodes_with("sequencer")
        self.f = (len(self.nodes) - 1) // 2
        self.answers: dict[str, asyncio.Queue[tuple[int, Result]]] = {}  # For each open call.
        self.numbered = 0
        self.held_back: dict[int, Ordered] = {}
        self.applied = 0
        self.balance = 0

    # The front end.

    async def execute(self, request: Operation) -> Result:
        self.answers[request.id] = answers = asyncio.Queue[tuple[int, Result]]()
        self.send(self.sequencer, Submit(operation=request))
        votes: dict[int, Result] = {}
        while True:
            replica, result = await answers.get()
            votes[replica] = result
            if list(votes.values()).count(result) > self.f:  # So one of them is right.
                self.answers.pop(request.id, None)
                return result

    def on_answer(self, sender: int, message: Answer) -> None:
        if message.id in self.answers:
            self.answers[message.id].put_nowait((sender, message.result))

    # The sequencer.

    def on_submit(self, sender: int, message: Submit) -> None:
        self.numbered += 1
        ordered = Ordered(number=self.numbered, front_end=sender, operation=message.operation)
        for replica in self.nodes:
            self.send(replica, ordered)

    # The replica.

    def on_ordered(self, sender: int, message: Ordered) -> None:
        self.held_back[message.number] = message
        while ordered := self.held_back.pop(self.applied + 1, None):
            self.applied += 1
            self.apply(ordered)

    def apply(self, ordered: Ordered) -> None:
        result = result_of(ordered.operation, self.balance)
        self.balance = result.balance
        self.report(Applied(id=ordered.operation.id, result=result))
        self.send(ordered.front_end, Answer(id=ordered.operation.id, result=result))
