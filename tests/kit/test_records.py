"""What a History makes of a trace."""

from dataclasses import replace

from partita.kit import Fault, History, in_order
from partita.kit.trace import Abort, Deliver, Inject, Invoke, Report, Return, Send, Serve
from partita.problems import find
from partita.v1.store.raft_pb2 import Leader, RequestVote
from partita.v1.store.store_pb2 import Request, Result

GET_X = Request(key="x").SerializeToString()


def history(*events):
    raft = find("raft")
    scenario = raft.scenario((1, 2, 3), {}, raft.problem.workload())
    return History(scenario, [replace(event, time=at) for at, event in enumerate(events)])


def test_calls_are_decoded_and_paired_with_their_ends():
    run = history(
        Invoke(0, 1, 1, "Get", GET_X),
        Invoke(0, 2, 2, "Put", GET_X),
        Invoke(0, 3, 3, "Get", b"\xff"),
        Serve(0, 1, 1),
        Abort(0, 2, 2, "INTERNAL"),
        Return(0, 1, 1, "Get", Result(value="a").SerializeToString()),
    )
    answered, aborted, open_call = run.calls()
    assert (answered.request.key, answered.response.value) == ("x", "a")
    assert (answered.at, answered.served_at, answered.returned_at) == (0, 3, 5)
    assert (aborted.returned, aborted.aborted_at, aborted.error) == (False, 4, "INTERNAL")
    assert (open_call.request, open_call.returned, open_call.aborted) == (Request(), False, False)
    assert run.calls("Put") == [aborted]
    assert [step.at for step in in_order(run.returns("Get"), run.calls("Get"))] == [0, 2, 5]


def test_equal_messages_of_two_clients_are_two_requests():
    run = history(
        Invoke(0, 1, 1, "Get", GET_X, request=7),
        Invoke(0, 1, 2, "Get", GET_X, request=8),
        Return(0, 1, 1, "Get", b""),
        Invoke(0, 2, 3, "Get", GET_X, request=8),
        Return(0, 1, 2, "Get", b""),
        Invoke(0, 2, 4, "Get", GET_X),
        Invoke(0, 2, 5, "Get", GET_X),
    )
    requests = run.requests()
    assert [[call.number for call in each.tries] for each in requests] == [[1], [2, 3], [4], [5]]
    assert [each.answer and each.answer.number for each in requests] == [1, 2, None, None]


def test_messages_and_reports_are_read_by_type():
    vote = RequestVote(term=4).SerializeToString()
    run = history(
        Send(0, 1, 2, 1, "RequestVote", vote),
        Send(0, 1, 3, 2, "AppendEntries", vote),
        Deliver(0, 2, 1),
        Deliver(0, 3, 2),
        Deliver(0, 2, 1),
        Report(0, 1, "Leader", Leader(term=4).SerializeToString()),
    )
    (sent,) = run.sends(RequestVote)
    assert (sent.node, sent.to, sent.message.term) == (1, 2, 4)
    assert [(each.at, each.sent) for each in run.deliveries(RequestVote)] == [(2, sent), (4, sent)]
    assert [(each.node, each.message.term) for each in run.reports(Leader)] == [(1, 4)]
    order = run.happened_before
    assert order.before(0, 3) and order.before(1, 5)
    assert not order.before(2, 5) and not order.before(1, 2)


def test_who_was_up_when():
    faults = [("pause", 2), ("crash", 1), ("crash", 3), ("restart", 1), ("crash", 1)]
    run = history(*(Inject(0, Fault(kind, node)) for kind, node in faults))
    assert [bool(run.uptime(1, at)) for at in range(5)] == [True, False, False, True, False]
    assert run.uptime(1, 0) is not run.uptime(1, 3)
    assert run.uptime(2, 4) and not run.uptime(3, 4)
    assert [fault.node for fault in run.faults("crash")] == [1, 3, 1]
