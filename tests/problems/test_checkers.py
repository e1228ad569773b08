"""Checkers on traces written by hand: what they must flag, and what they must not demand."""

import pytest

from partita.engine.judge import judge
from partita.model.faults import Fault
from partita.model.trace import (
    Abort,
    Blame,
    Deliver,
    End,
    Failure,
    Inject,
    Invoke,
    Report,
    Return,
    Send,
    Serve,
    Stall,
    Trouble,
)
from partita.problems import find
from partita.v1.election.election_pb2 import Leader
from partita.v1.mutex.ricart_agrawala_pb2 import Request
from tests.support import trial


def asks(node, rpc="Acquire"):
    return Invoke(0, node, node + 10 * (rpc == "Release"), rpc, b"")


def gets(node, rpc="Acquire"):
    return Return(0, node, node + 10 * (rpc == "Release"), rpc, b"")


def leaves(node):
    return [asks(node, "Release"), gets(node, "Release")]


def request(node, timestamp=0, to=3):
    return Send(0, node, to, node, "Request", Request(timestamp=timestamp).SerializeToString())


def names(node, leader, time=0):
    return Report(time, node, "Leader", Leader(id=leader).SerializeToString())


def crash(node):
    return Inject(0, Fault("crash", node))


def judged(algorithm, *events, settled=True):
    scenario = trial(algorithm=algorithm, nodes=3).scenario
    judgement = judge(find(algorithm), scenario, [*events, End(100, settled)])
    return [violation.property for violation in judgement.violations] or judgement.verdict


RA = "ricart-agrawala"
IN_TURN = [gets(1), *leaves(1), gets(2)]
ALL_NAME_3 = [names(1, 3), names(2, 3), names(3, 3)]

CASES = {
    "two holders": (RA, [asks(1), asks(2), gets(1), gets(2)], ["mutual-exclusion"]),
    "the lock is free once Release is invoked": (
        RA,
        [asks(1), asks(2), gets(1), asks(1, "Release"), gets(2), gets(1, "Release")],
        "pass",
    ),
    "a crash frees the lock": (RA, [asks(1), asks(2), gets(1), crash(1), gets(2)], "pass"),
    "an Acquire that never returns": (RA, [asks(1), asks(2), gets(1), *leaves(1)], ["liveness"]),
    "a Release that never returns": (RA, [asks(1), gets(1), asks(1, "Release")], ["liveness"]),
    "nothing finished": (RA, [asks(1), crash(1), Abort(0, 1, 1)], "inconclusive"),
    "a later timestamp first": (
        RA,
        [asks(1), request(1, 10), asks(2), request(2, 9), *IN_TURN],
        ["ordering"],
    ),
    "real-time order is not demanded": (
        RA,
        [asks(2), request(2, 10), asks(1), request(1, 9), *IN_TURN],
        "pass",
    ),
    "messages at the formula": (RA, [asks(1), *[request(1)] * 4, gets(1)], "pass"),
    "one message too many": (RA, [asks(1), *[request(1)] * 5, gets(1)], ["message-cost"]),
    "messages to oneself are free": (RA, [asks(1), *[request(1, to=1)] * 9, gets(1)], "pass"),
    "cost is not judged after a crash": (
        RA,
        [asks(1), *[request(1)] * 5, crash(2), gets(1)],
        "pass",
    ),
    "the coordinator serves by arrival, not by sending": (
        "central-mutex",
        [
            *(asks(2), request(2, to=1), asks(3), request(3, to=1)),
            *(Deliver(0, 1, 3), Deliver(0, 1, 2), gets(2), *leaves(2), gets(3)),
        ],
        ["ordering"],
    ),
    "a slow Request to itself costs the coordinator its place": (
        "central-mutex",
        [
            *(asks(1), Serve(0, 1, 1), request(1, to=1)),
            *[asks(2), request(2, to=1), Deliver(0, 1, 2), gets(2), *leaves(2)] * 4,
            *(Deliver(0, 1, 1), gets(1)),
        ],
        "pass",
    ),
    "only the coordinator grants": (
        "central-mutex",
        [asks(3), Send(0, 2, 3, 9, "Grant", b""), gets(3)],
        ["ordering"],
    ),
    "two leaders for a moment": ("bully", [names(1, 1), names(2, 2), *ALL_NAME_3], "pass"),
    "a dead leader": ("bully", [*ALL_NAME_3, crash(3), names(2, 2)], ["agreement"]),
    "a restart forgets the leader": (
        "bully",
        [*ALL_NAME_3, crash(1), Inject(0, Fault("restart", 1))],
        ["termination"],
    ),
    "right only by luck at the end": (
        "bully",
        [*ALL_NAME_3, names(1, 2, 99), names(1, 3, 99.5)],
        ["termination"],
    ),
    "repeating a report is harmless": ("bully", [*ALL_NAME_3, names(1, 3, 99.9)], "pass"),
    "a stalled machine excuses a timed algorithm": (
        "bully",
        [*ALL_NAME_3, Stall(1, 0.4), names(1, 2)],
        "inconclusive",
    ),
    "and then a pass shows nothing either": ("bully", [*ALL_NAME_3, Stall(1, 0.4)], "inconclusive"),
    "nor does an assertion": (
        "bully",
        [Stall(1, 0.4), Failure(1, 1, Blame("exception", "x"))],
        "inconclusive",
    ),
    "short stalls in a row add up": (
        "bully",
        [*ALL_NAME_3, Stall(1, 0.13), Stall(1.15, 0.13), names(1, 2)],
        "inconclusive",
    ),
    "those far apart, or seen by several nodes, do not": (
        "bully",
        [*ALL_NAME_3, Stall(1, 0.13), Stall(1, 0.13), Stall(2, 0.13), names(1, 2)],
        ["agreement"],
    ),
    "a plain node's thread may join the line late": (
        "central-mutex",
        [
            *(asks(1), Serve(0, 1, 1, certain=False)),
            *[asks(2), request(2, to=1), Deliver(0, 1, 2), gets(2), *leaves(2)] * 4,
            gets(1),
        ],
        "pass",
    ),
    "a Node's handler may not": (
        "central-mutex",
        [
            *(asks(1), Serve(0, 1, 1)),
            *[asks(2), request(2, to=1), Deliver(0, 1, 2), gets(2), *leaves(2)] * 4,
            gets(1),
        ],
        ["ordering"],
    ),
    "a plain node's Request may leave its queue during the next Acquire": (
        "lamport-mutex",
        [
            *(asks(2), Serve(0, 2, 2, certain=False), gets(2), *leaves(2)),
            *(asks(1), request(1, 5), asks(2), request(2, 1), *IN_TURN),
        ],
        "pass",
    ),
    "but not one without timers": (RA, [asks(1), Stall(1, 9)], ["liveness"]),
    "a ring may never name a wrong leader": ("lcr", [names(1, 2), *ALL_NAME_3], ["agreement"]),
    "trouble in the testbed": (RA, [asks(1), Trouble(0, "no")], "inconclusive"),
    "an exception before the trouble": (
        RA,
        [Failure(0, 1, Blame("exception", "x")), Trouble(0, "no")],
        ["exception"],
    ),
}


@pytest.mark.parametrize(("algorithm", "events", "expected"), CASES.values(), ids=CASES)
def test_verdict(algorithm, events, expected):
    assert judged(algorithm, *events) == expected


def test_a_run_that_did_not_settle_neither_passes_nor_fails_on_liveness():
    assert judged(RA, asks(1), gets(1), asks(2), settled=False) == "inconclusive"
