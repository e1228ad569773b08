"""Checkers on traces of ordinary programs, written by hand: what threads and channels excuse."""

from dataclasses import replace

from partita.engine.history import History
from partita.engine.judge import judge
from partita.kit.calm import is_calm
from partita.kit.quiet import Quiet
from partita.model.faults import Fault
from partita.model.trace import (
    Abort,
    Deliver,
    End,
    Inject,
    Invoke,
    Preempted,
    Protos,
    Report,
    Return,
    Send,
    Stall,
)
from partita.problems import find
from partita.v1.election.election_pb2 import Leader
from partita.v1.rpc_semantics import rpc_semantics_pb2 as semantics
from partita.v1.store import raft_pb2 as raft
from tests.support import trial

PROGRAM = Protos(0, b"")


def judged(algorithm, *events, **end):
    scenario = trial(algorithm=algorithm, nodes=3).scenario
    return judge(find(algorithm), scenario, [*events, End(100, True, **end)])


def broken(*arguments, **end):
    return [each.property for each in judged(*arguments, **end).violations]


def hop(number, node, to, message, time=0):
    send = Send(time, node, to, number, type(message).__name__, message.SerializeToString())
    return [send, Deliver(time, to, number)]


def entry(node, time=0):
    return [Invoke(time, node, node, "Acquire", b""), Return(time, node, node, "Acquire", b"")]


def leaders(*ids):
    return [
        Report(0, n, "Leader", Leader(id=id).SerializeToString()) for n, id in enumerate(ids, 1)
    ]


def test_an_own_rpc_is_not_taken_for_the_labs_message_of_that_name():
    late = Send(99.9, 1, 2, 1, "Election", b"")
    assert broken("bully", PROGRAM, *leaders(3, 3, 3), late) == ["termination"]
    assert not broken("bully", PROGRAM, *leaders(3, 3, 3), replace(late, rpc="/my.Own/Election"))


def test_health_checks_and_error_statuses_cost_nothing():
    def sends(**fields):
        return [Send(0, 1, 2, number, "Check", b"", **fields) for number in range(9)]

    for fields in ({"rpc": "/grpc.health.v1.Health/Check"}, {"status": "ABORTED"}):
        assert not broken("ricart-agrawala", PROGRAM, *entry(1), *sends(**fields))
    forwarded = sends(rpc="/partita.v1.mutex.Mutex/Acquire")
    assert broken("ricart-agrawala", PROGRAM, *entry(1), *forwarded) == ["message-cost"]


def test_a_call_that_the_network_made_fail_voids_a_failure_only_in_a_reliable_model():
    two_holders = [PROGRAM, *entry(1), *entry(2)]
    assert judged("ricart-agrawala", *two_holders).verdict == "fail"
    assert judged("ricart-agrawala", *two_holders, expired=1).verdict == "inconclusive"
    assert judged("ricart-agrawala", PROGRAM, *entry(1), expired=1).verdict == "pass"
    usurps = hop(1, 1, 2, raft.AppendEntries(term=1))
    assert judged("raft", PROGRAM, *usurps, expired=1).verdict == "fail"


def test_a_lock_must_not_answer_with_an_error():
    asks = Invoke(0, 1, 1, "Acquire", b"")
    assert broken("token-ring", PROGRAM, asks, Abort(0, 1, 1, "UNAVAILABLE")) == ["liveness"]
    assert not broken("token-ring", PROGRAM, Inject(0, Fault("crash", 1)), asks, Abort(0, 1, 1))


def test_a_stall_excuses_a_programs_failure_and_leaves_its_pass():
    stall = Stall(5, 3)
    assert judged("bully", PROGRAM, stall, *leaders(3, 3, 3)).verdict == "pass"
    assert judged("bully", PROGRAM, stall, *leaders(3, 3, 2)).verdict == "inconclusive"
    assert judged("bully", stall, *leaders(3, 3, 3)).verdict == "inconclusive"


def test_threads_may_swap_two_requests_that_come_close_together():
    def overtaken(gap_s):
        return [
            *(Invoke(0, node, node, "Acquire", b"") for node in (2, 3)),
            *(Send(0, node, 1, node, "Request", b"") for node in (2, 3)),
            Deliver(0, 1, 2),
            Deliver(gap_s, 1, 3),
            Return(gap_s, 3, 3, "Acquire", b""),
        ]

    assert "ordering" in broken("central-mutex", *overtaken(0.01))
    assert "ordering" in judged("central-mutex", PROGRAM, *overtaken(0.01)).not_judged
    assert "ordering" in broken("central-mutex", PROGRAM, *overtaken(1))
    assert "ordering" in judged("central-mutex", PROGRAM, *overtaken(1), busy=True).not_judged


def test_a_raft_leader_may_send_a_message_of_its_earlier_term_late():
    events = [
        PROGRAM,
        *hop(1, 2, 1, raft.Vote(term=1, granted=True)),
        *hop(2, 2, 1, raft.Vote(term=2, granted=True)),
        *hop(3, 1, 2, raft.AppendEntries(term=2, entries=[raft.Entry(term=2)])),
        *hop(4, 1, 3, raft.AppendEntries(term=1)),
        *hop(5, 2, 1, raft.AppendReply(term=2, success=True, match_index=1)),
    ]
    commits = hop(6, 1, 2, raft.AppendEntries(term=2, leader_commit=1))
    assert not broken("raft", *events, *commits)
    assert broken("raft", *events[:-2], *commits) == ["commitment"]


def test_a_call_that_a_dead_server_refused_is_not_missed():
    asked = semantics.Submission(semantics=semantics.MAYBE).SerializeToString()
    call = [Invoke(0, 2, 1, "Submit", asked), Return(1, 2, 1, "Submit", b"")]
    assert not broken("rpc-semantics", PROGRAM, Inject(0, Fault("crash", 1)), *call)
    assert broken("rpc-semantics", PROGRAM, *call) == ["maybe"]


def test_a_thread_that_the_search_holds_up_counts_as_a_stall():
    scenario = trial(algorithm="two-phase-commit", nodes=3).scenario
    overtaken, held = (
        History(scenario, [PROGRAM, Preempted(1, 1, "Commit's handler", "server.py:9", seconds)])
        for seconds in (0, 0.04)
    )
    assert is_calm(overtaken)
    assert Quiet(overtaken, 1).between(1.03, 2)
    assert not is_calm(held)
    assert not Quiet(held, 1).between(1.03, 2)
    assert Quiet(held, 1).between(1.05, 2)


def test_a_run_is_not_quiet_until_channels_have_reconnected():
    scenario = trial(algorithm="raft", nodes=3).scenario
    outage = [Inject(1, Fault("crash", 1)), Inject(4, Fault("restart", 1))]
    assert Quiet(History(scenario, outage), 1).between(5, 6)
    of_program = Quiet(History(scenario, [PROGRAM, *outage]), 1)
    assert (of_program.between(5, 6), of_program.between(10, 11)) == (False, True)
