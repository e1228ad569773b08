"""The bank's checkers on traces written by hand, and the textbook's example."""

import pytest

from partita.engine.judge import judge
from partita.engine.source import read_solution
from partita.model.trace import Deliver, End, Invoke, Report, Return, Send
from partita.problems import find
from partita.v1.bank.active_replication_pb2 import Answer
from partita.v1.bank.bank_pb2 import Applied, Operation, Result
from tests.simulator import simulate
from tests.support import of_kind, trial

NAME = "active-replication"


def asks(node, name, amount):
    operation = Operation(id=name, kind="DEPOSIT", amount=amount)
    return [Invoke(0, node, 1 + "ab".index(name), "Execute", operation.SerializeToString())]


def applies(name, balance, nodes=(1, 2, 3)):
    data = Applied(id=name, result=Result(balance=balance)).SerializeToString()
    return [Report(0, node, "Applied", data) for node in nodes]


def answers(node, to, name, balance, meant=None):
    sent, true = (
        Answer(id=name, result=Result(balance=b)).SerializeToString() for b in (balance, meant)
    )
    number = 10 * ord(name) + node
    send = Send(0, node, to, number, "Answer", sent, meant=None if meant is None else true)
    return [send, Deliver(0, to, number)]


def gets(node, name, balance):
    return [
        Return(
            0, node, 1 + "ab".index(name), "Execute", Result(balance=balance).SerializeToString()
        )
    ]


A, B = asks(1, "a", 5), asks(2, "b", 1)
A_ENDS, B_ENDS = answers(2, 1, "a", 5) + gets(1, "a", 5), answers(3, 2, "b", 6) + gets(2, "b", 6)
B_FIRST = applies("b", 1) + applies("a", 6) + answers(3, 2, "b", 1) + gets(2, "b", 1)


@pytest.mark.parametrize(
    ("events", "broken"),
    [
        (A + applies("a", 5) + answers(3, 1, "a", 9, meant=5) + A_ENDS, []),
        (A + A_ENDS + applies("a", 5), []),
        (A + applies("a", 5) + answers(3, 1, "a", 9, meant=5) + gets(1, "a", 9), ["right-answer"]),
        (A + answers(2, 1, "a", 6) + gets(1, "a", 6) + B + B_FIRST, ["right-answer"]),
        (A + applies("a", 5) + answers(3, 1, "a", 9, meant=5) + gets(1, "a", 5), ["voting"]),
        (A + applies("a", 5) + answers(1, 1, "a", 5) + gets(1, "a", 5), ["voting"]),
        (A + applies("a", 5) + answers(3, 1, "a", 9) + A_ENDS, ["integrity"]),
        (A + applies("a", 5) + applies("a", 10, [2]) + A_ENDS, ["integrity"]),
        (A + applies("a", 5) + applies("z", 5) + A_ENDS, ["integrity"]),
        (A + B + applies("a", 5, [1]) + applies("b", 1, [2]) + A_ENDS + B_ENDS, ["total-order"]),
        (A + applies("a", 5, [1, 2]) + A_ENDS, ["liveness"]),
    ],
)
def test_the_checkers(events, broken):
    judgement = judge(find(NAME), trial(algorithm=NAME, nodes=3).scenario, [*events, End(9, True)])
    assert [violation.property for violation in judgement.violations] == broken


@pytest.mark.parametrize(("slow", "balance"), [(3, 1000), (2, 990)])
def test_interest_and_a_withdrawal_do_not_commute_but_all_replicas_end_alike(slow, balance):
    script = [
        {"node": 2, "kind": "interest", "amount": 10},
        {"node": 3, "kind": "withdraw", "amount": 100},
    ]
    faults = [{"at": "0s", "delay": "1s", "link": [slow, 1]}]
    run = trial(algorithm=NAME, nodes=3, workload={"script": script}, faults=faults)
    outcome = simulate(run, read_solution(find(NAME).reference))
    last = [of_kind(outcome, Report, node=node)[-1].data for node in (1, 2, 3)]
    assert [Applied.FromString(data).result.balance for data in last] == [balance] * 3
