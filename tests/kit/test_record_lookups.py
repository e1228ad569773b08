"""Looking records up, and revising what a check finds."""

from partita.kit import Finding, History, NotJudged, Property, group_by, last_before, still_sending
from partita.model.trace import Deliver, End, Send
from partita.problems import find
from partita.v1.election.floodmax_pb2 import Highest


def history(*events):
    floodmax = find("floodmax")
    return History(floodmax.scenario((1, 2), {}, floodmax.problem.workload()), events)


def send(node, to, number):
    return Send(time=0, node=node, to=to, message=number, type="Highest", data=b"")


RUN = history(send(1, 1, 1), send(1, 2, 2), send(2, 1, 3), Deliver(0, 2, 2), Deliver(0, 2, 2))


def test_a_send_to_oneself_is_no_send_to_a_peer():
    assert [sent.at for sent in RUN.sends_to_peers(Highest)] == [1, 2]


def test_a_message_that_came_twice_was_delivered_when_it_first_came():
    assert RUN.delivered_at == {2: 3}


def test_records_are_grouped_in_order_and_found_by_position():
    first, second, third = RUN.sends(Highest)
    by_node = group_by(RUN.sends(Highest), lambda sent: sent.node)
    assert (by_node[1], by_node[2], by_node[3]) == ([first, second], [third], [])
    assert [last_before(by_node[1], at) for at in range(3)] == [None, first, second]


def test_only_a_finding_is_revised():
    def revised(result):
        promise = Property("p", "It holds.", lambda history: result)
        return promise.on_finding(lambda history, found: NotJudged(found.message)).check(RUN)

    assert revised(Finding("late")) == NotJudged("late")
    assert revised(NotJudged("idle")) == NotJudged("idle")
    assert revised(None) is None


def test_messages_of_some_types_are_found_at_the_end_of_a_run_that_is_not_idle():
    run = history(send(1, 2, 1), End(time=0.5, settled=True, idle=False))
    assert still_sending(run, 1.0, "it never ends").events == (0,)
    assert still_sending(run, 1.0, "it never ends", {"Election"}) is None
    assert still_sending(run, 0.25, "it never ends") is None
