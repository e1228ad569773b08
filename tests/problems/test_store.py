"""What the store's checkers make of histories that are written out call by call."""

from dataclasses import replace

import pytest

from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.load import judge_load
from partita.kit import register
from partita.model.faults import Fault
from partita.model.trace import Deliver, End, Inject, Invoke, Lift, Return, Send
from partita.problems import find
from partita.problems.store import progress
from partita.problems.store.linearizability import linearizability
from partita.problems.store.problem import STORE
from partita.problems.store.workload import StoreWorkload
from partita.report.load import load_data
from partita.v1.store.store_pb2 import Request, Result

PROPERTIES = (linearizability, progress.quorum, progress.majority_liveness)
ALGORITHM = replace(find("lcr"), problem=STORE, properties=PROPERTIES)


class OneTry(StoreWorkload):
    retries_writes = False


def ask(call, rpc, session, *, node=1, sequence=1, key="x", **fields):
    request = Request(key=key, session=session, sequence=sequence, **fields)
    return Invoke(0, node, call, rpc, request.SerializeToString())


def answer(call, *, node=1, **fields):
    return Return(0, node, call, "", Result(**fields).SerializeToString())


def put(call, value):
    return ask(call, "Put", call, value=value), answer(call)


def get(call, value):
    return ask(call, "Get", call), answer(call, value=value)


def history(*events, kind=StoreWorkload):
    timed = [replace(e, time=at) for at, e in enumerate([*events, End(0, settled=True)])]
    return History(ALGORITHM.scenario((1, 2, 3), {}, kind()), timed)


def judged(*events, **options):
    made = history(*events, **options)
    return judge(ALGORITHM, made.scenario, made.events)


def complaints(*events, **options):
    return {each.property: each.message for each in judged(*events, **options).violations}


def test_a_stale_read_is_told_as_a_story_without_the_bystanders():
    assert complaints(*put(1, "a"), *get(2, "a"), *put(3, "b"), *get(4, "")) == {
        "linearizability": "no order of the requests on key x explains this. "
        "Put(x, 'b') was done at node 1 (4.000s to 5.000s). "
        "Then Get(x) read '' at node 1 (6.000s to 7.000s)"
    }


def test_a_value_from_nowhere_is_named():
    assert "No request wrote 'q'" in complaints(*get(1, "q"))["linearizability"]


def test_all_tries_are_one_operation_that_takes_effect_once():
    first = ask(1, "Put", 1, value="a"), answer(1, refused=True), *get(2, "a"), *put(3, "b")
    again = ask(4, "Put", 1, value="a"), answer(4)
    assert judged(*first, *again, *get(5, "b")).verdict == "pass"
    assert "only once" in complaints(*first, *again, *get(5, "a"))["linearizability"]


@pytest.mark.parametrize(
    ("second", "complaint"),
    [({"value": "a"}, "twice"), ({"value": ""}, "expected"), ({"value": "b"}, "Another try")],
)
def test_the_answers_to_a_cas_agree_until_its_session_goes_on(second, complaint):
    tries = ask(1, "Cas", 1, value="a"), ask(2, "Cas", 1, value="a"), answer(1, swapped=True)
    assert complaint in complaints(*tries, answer(2, **second))["linearizability"]
    onward = ask(3, "Get", 1, sequence=2), answer(3, value="a")
    assert judged(*tries, *onward, answer(2, **second)).verdict == "pass"


def test_each_answer_to_a_get_is_a_read():
    tries = *put(1, "a"), ask(2, "Get", 2), ask(3, "Get", 2), *put(4, "b"), answer(3, value="b")
    assert judged(*tries, answer(2, value="a")).verdict == "pass"
    assert "linearizability" in complaints(*tries, answer(2, value=""))


def test_a_history_that_is_too_hard_is_inconclusive(monkeypatch):
    events = *put(1, "a"), *get(2, "a")
    assert judged(*events).verdict == "pass"
    monkeypatch.setattr(register, "STEPS", 1)
    monkeypatch.setattr(register, "STEPS_PER_OPERATION", 0)
    assert judged(*events).verdict == "inconclusive"
    assert "ran out of steps" in judge_load(ALGORITHM, history(*events)).reason


SPLIT = Fault("partition", groups=((1,), (2,)))


@pytest.mark.parametrize(
    ("faults", "owed"),
    [
        ([Inject(0, Fault("crash", 1))], True),
        ([Inject(0, Fault("crash", 1)), Inject(0, Fault("pause", 2))], False),
        ([Inject(0, SPLIT)], False),
        ([Inject(0, SPLIT), Lift(0, SPLIT)], True),
        ([Inject(0, SPLIT), Inject(0, Fault("partition", groups=((1,),)))], True),
        ([Inject(0, Fault("cut", link=(1, 2)))], False),
        ([Inject(0, Fault("cut", link=(1, 2))), Inject(0, Fault("heal"))], True),
    ],
)
def test_only_a_connected_majority_owes_an_answer(faults, owed):
    assert ("liveness" in complaints(ask(1, "Get", 1), answer(1, refused=True), *faults)) == owed


def test_a_write_with_one_try_is_owed_only_by_its_own_node():
    write = ask(1, "Put", 1, value="a")
    assert "liveness" in complaints(write, kind=OneTry)
    assert "liveness" in complaints(write, answer(1, refused=True), kind=OneTry)
    assert not complaints(write, Inject(0, Fault("crash", 1)), kind=OneTry)


def test_a_quorum_counts_only_messages_sent_since_the_request_began():
    split, (asked, answered) = Inject(0, Fault("partition", groups=((3,),))), get(1, "")
    send, deliver = Send(0, 2, 1, 1, "Any", b""), Deliver(0, 1, 1)
    assert not complaints(split, asked, send, deliver, answered)
    assert "quorum" in complaints(split, send, asked, deliver, answered)
    assert "quorum" in complaints(split, asked, send, answered, deliver)


def test_a_load_has_keys_of_its_own_and_counts_requests():
    assert set(StoreWorkload().afresh().key_names).isdisjoint(StoreWorkload().key_names)
    by_hand = ask(1, "Get", 0, key="other"), answer(1, value="old")
    load = history(*by_hand, ask(2, "Get", 2), *get(2, ""))
    data = load_data(ALGORITHM, load, judge_load(ALGORITHM, load))
    assert (data["operations"], data["requests"]["unanswered"], data["violations"]) == (1, 0, [])
