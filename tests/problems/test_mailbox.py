"""When each kind of Post and Receive returns, and what the checkers say."""

from dataclasses import replace

import pytest

from partita.engine.figures import Reading
from partita.engine.history import History, parse
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.trace import Return, Send
from partita.problems import find
from partita.v1.mailbox.mailbox_pb2 import Letter, Posted
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

ALGORITHM = find("mailbox")
REFERENCE = read_solution(ALGORITHM.reference)


def run(capacity, *script):
    keys = {"params": {"capacity": capacity}, "workload": {"script": script}}
    return simulate(trial(algorithm="mailbox", **keys), REFERENCE)


def post(node, box="jobs", **more):
    return {"node": node, "post": box, **more}


def receive(node, box="jobs", **more):
    return {"node": node, "receive": box, **more}


def complaints(outcome, change):
    events = [change(event) for event in outcome.events]
    return [each.message for each in ALGORITHM.violations(History(outcome.trial.scenario, events))]


def returning(rpc, message):
    data = message.SerializeToString()
    return lambda e: replace(e, data=data) if isinstance(e, Return) and e.rpc == rpc else e


@pytest.mark.parametrize("box", ["jobs", 3])
@pytest.mark.parametrize("capacity", [0, 1, 3])
def test_a_buffer_of_k_takes_k(capacity, box):
    outcome = run(capacity, *[post(2, box)] * 5, receive(3, box, pause="1s"))
    times = [each.time for each in of_kind(outcome, Return, rpc="Post")]
    assert (sum(time < 1 for time in times), len(times)) == (capacity, capacity + 1)
    assert outcome.judgement.verdict == "pass"
    figures = ALGORITHM.illustrate(History(outcome.trial.scenario, outcome.events))
    held = [f.value for f in figures if isinstance(f, Reading) and "buffer" in f.chart]
    assert max(held, default=0) == capacity


@pytest.mark.parametrize(("box", "messages"), [("jobs", 4), (3, 2)])
def test_a_synchronous_post_waits_for_the_receive_though_there_is_room(box, messages):
    outcome = run(2, post(2, box, mode="synchronous"), receive(3, box, pause="1s"))
    assert of_kind(outcome, Return, rpc="Post")[0].time > 1
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", messages)


def test_a_named_sender_is_served_past_a_full_buffer():
    outcome = run(1, post(2), post(3, pause="1s"), receive(4, sender=3, pause="2s"), receive(4))
    letters = [parse(Letter, each.data) for each in of_kind(outcome, Return, rpc="Receive")]
    assert [each.sender for each in letters] == [3, 2] and not properties(outcome)


def test_with_no_buffer_a_non_blocking_post_needs_a_receive_that_waits():
    tries = [post(2, mode="non-blocking", pause=pause) for pause in ("0s", "2s")]
    outcome = run(0, *tries, receive(3, pause="1s"))
    posts = [parse(Posted, each.data) for each in of_kind(outcome, Return, rpc="Post")]
    assert [each.accepted for each in posts] == [False, True] and not properties(outcome)

    refuser = reference_with("mailbox", {"box.offers.append(offer)": "return Posted()"})
    (violation,) = simulate(outcome.trial, refuser).judgement.violations
    assert violation.message.endswith("though node 3's Receive had long been waiting")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (returning("Receive", Letter(sender=2, text="x")), "which nobody had posted"),
        (returning("Receive", Letter()), "it has to wait for one"),
        (returning("Post", Posted()), "was refused, but"),
        (lambda e: replace(e, to=4) if isinstance(e, Send) else e, "node 1 keeps that mailbox"),
    ],
)
def test_what_is_made_up_is_named(change, complaint):
    assert complaint in complaints(run(1, post(2), receive(3)), change)[0]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ({"node": 2}, "either `post` or `receive`"),
        (receive(2, 3), "only node 3 can receive"),
        (post(2, 9), "there is no node 9"),
        (post(2, sender=3), "`sender` goes with `receive`"),
        (post(2, []), "a node's id, or a name"),
    ],
)
def test_a_bad_step_is_refused(step, complaint):
    with pytest.raises(InputError, match=complaint):
        run(1, step)
