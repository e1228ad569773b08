"""The kit's parts for replicated stores, used as their docstrings show."""

from dataclasses import replace
from itertools import islice
from textwrap import dedent

from partita import kit
from partita.kit import linearizability, majority_answers
from partita.kit.clients import nodes_to_try
from partita.kit.linearizability import Access, check_linearizable
from partita.kit.quorums import Senders, is_majority
from partita.kit.trace import Abort, Deliver, Send
from tests.problems.test_store import answer, ask, get, history, put


def test_the_example_of_the_docstring_works():
    example = linearizability.__doc__.split("\n\n", 2)[2].rsplit("\n\n", 1)[0]
    names = {**vars(kit), **vars(linearizability), "Iterator": list}
    exec(dedent(example), names)
    check = names["linearizability"].check
    assert check(history(*put(1, "a"), *get(2, "a"))) is None
    assert "Then Get read ''" in check(history(*put(1, "a"), *get(2, ""))).message


def test_a_value_made_of_appends_is_not_said_to_come_from_nowhere():
    first, second, read = history(*put(1, "a"), *put(2, "b"), *get(3, "")).requests()

    def check(seen):
        return check_linearizable(
            [
                Access("x", "Append", first.tries, first.answers[0], appends="a"),
                Access("x", "Append", second.tries, second.answers[0], appends="b"),
                Access("x", "Get", read.tries, read.answers[0], sees=seen),
            ]
        )

    assert check("ab") is None
    assert "No request wrote" not in check("ba").message


def test_a_refusal_is_no_answer():
    refused = ask(1, "Get", 1), answer(1, refused=True)
    (request,) = history(*refused, ask(2, "Get", 1), answer(2)).requests(key=lambda call: 1)
    assert (request.refused, request.answer) == (request.tries[:1], request.tries[1])
    assert majority_answers().check(history(ask(1, "Get", 1), answer(1))) is None
    retried = history(replace(refused[0], request=1), refused[1])
    assert "never answered" in majority_answers().check(retried).message
    assert not retried.returns()


def test_a_call_that_is_not_tried_again_may_meet_a_crash():
    assert majority_answers().check(history(ask(1, "Get", 1), Abort(0, 1, 1))) is None
    assert "never answered" in majority_answers().check(history(ask(1, "Get", 1))).message


def test_a_return_before_its_call_is_left_out():
    (call,) = history(answer(1), ask(1, "Get", 1)).calls()
    assert call.is_open and not call.returned


def test_hints_are_followed_but_not_in_a_circle():
    hints = {}
    in_turn = nodes_to_try(2, [1, 2, 3], hints)
    assert next(in_turn) == 2
    hints |= {2: 3, 1: 99}
    assert list(islice(in_turn, 4)) == [3, 1, 3, 2]


def test_only_a_message_that_left_and_arrived_in_the_stretch_counts():
    run = history(
        Send(0, 2, 1, 1, "Any", b""),
        Send(0, 3, 1, 2, "Any", b""),
        Deliver(0, 1, 1),
        Deliver(0, 1, 2),
    )
    senders = Senders(run)
    assert [senders.between(*ends) for ends in [(-1, 4), (0, 4), (-1, 3)]] == [{2, 3}, {3}, {2}]
    assert is_majority(run, {2, 3}) and not is_majority(run, {2})
