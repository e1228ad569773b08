"""The group call: its cost, when it returns, and what its checkers and figures say."""

from dataclasses import replace

import pytest

from partita.engine.figures import Caption
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Report, Return, Send
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial
from partita.v1.group_call.group_call_pb2 import Answer, Answers, Execution
from tests.support import of_kind, trial

ALGORITHM = find("group-call")


def run(trial):
    return run_trial(trial, read_solution(ALGORITHM.reference), "sim")


def one_call(wanted, **more):
    workload = {"callers": [1], "calls": 1, "wanted": wanted}
    return run(trial(algorithm="group-call", workload=workload, **more))


def complaints(outcome, kind, message):
    """Of the same run, with `message` as the data of each event of that kind."""
    data = message.SerializeToString()
    events = [replace(e, data=data) if isinstance(e, kind) else e for e in outcome.events]
    violations = ALGORITHM.violations(History(outcome.trial.scenario, events))
    return [violation.message for violation in violations]


@pytest.mark.parametrize(("wanted", "count"), [("none", 0), ("One", 1), (3, 3), ("all", 4), (9, 4)])
def test_a_call_on_five_nodes_returns_what_it_wants_and_costs_eight(wanted, count):
    outcome = one_call(wanted)
    (returned,) = of_kind(outcome, Return)
    assert len(parse(Answers, returned.data).answers) == count
    assert outcome.judgement.verdict == "pass" and outcome.judgement.messages == 8


def test_a_call_that_too_few_members_are_left_for_may_wait_for_ever():
    outcome = one_call(3, faults=[{"at": "0s", "crash": 2}, {"at": "0s", "crash": 3}])
    assert outcome.judgement.verdict == "pass" and not of_kind(outcome, Return)


def test_the_reply_of_a_member_that_then_crashed_must_count():
    outcome = one_call("all", faults=[{"after": {"node": 2, "sends": "Reply"}, "crash": 2}])
    events = [event for event in outcome.events if not isinstance(event, Return)]
    (violation,) = ALGORITHM.violations(History(outcome.trial.scenario, events))
    assert violation.message.endswith("It wanted 4 answers, and 4 members had replied")


@pytest.mark.parametrize(
    ("kind", "message", "complaint"),
    [
        (Return, Answers(), "wanted 1 answer, but returned with 0"),
        (Return, Answers(answers=[Answer(member=2, result="x")]), "but the result is 'Q1.1'"),
        (Return, Answers(answers=[Answer(member=9, result="Q1.1")]), "node 9 before a Reply"),
        (Report, Execution(caller=1, text="x"), "which no client had asked"),
        (Report, Execution(caller=2, text="q1.1"), "it was node 1 that called"),
        (Send, Execution(), "before a Reply with that result came"),
    ],
)
def test_what_is_made_up_is_named(kind, message, complaint):
    assert complaint in complaints(one_call(1), kind, message)[0]


def test_the_diagram_marks_copies_and_stale_replies():
    scenario = read_scenario(shipped_scenarios()["group-call-stale-replies"], find)
    outcome = run(Trial(scenario, Schedule(0)))
    figures = ALGORITHM.illustrate(History(scenario, outcome.events))
    marks = [f.text for f in figures if isinstance(f, Caption) and outcome.events[f.at].node == 1]
    assert sorted(marks) == sorted(["1 of 2", "copy", "2 of 2", "stale"] * 3)


def test_an_unknown_number_of_replies_is_refused():
    with pytest.raises(InputError, match="none, one, all or mixed"):
        one_call("most")
