"""Multicast by acks and by nacks: what each sends, and how a search treats lossy links."""

from collections import Counter
from dataclasses import replace

import pytest

from partita.engine.figures import Wait
from partita.engine.history import History
from partita.engine.scenario_file import read_scenario
from partita.engine.variants import reference_for
from partita.kit.calm import is_calm
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, End, Send, Stall
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial
from tests.known_solutions import mutant, right_solution
from tests.support import of_kind, properties, trial

ONE_MESSAGE = {"script": [{"node": 1, "text": "news", "at": "10ms"}]}


def run(trial, known=None):
    reference = reference_for(find(trial.scenario.algorithm), trial.scenario)
    return run_trial(trial, known.read() if known else reference, "sim")


def ready(name):
    return run(Trial(read_scenario(shipped_scenarios()[name], find), Schedule(0)))


def sent(outcome):
    return Counter(send.type for send in of_kind(outcome, Send))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ack-multicast", {"Data": 40, "Ack": 40}),
        ("nack-multicast", {"Data": 40, "Heartbeat": 100}),
    ],
)
def test_ten_calm_multicasts_on_five_nodes_cost_what_the_formula_says(name, expected):
    outcome = run(trial(algorithm=name, workload={"multicasts": 2}, network={"reorder": False}))
    record, formula = History(outcome.trial.scenario, outcome.events), find(name).formula
    assert outcome.judgement.verdict == "pass" and sent(outcome) == expected
    assert formula.measured(record) == formula.total(record.scenario)


@pytest.mark.parametrize(
    ("name", "data", "acks"), [("selective", 4, 3), ("whole-group", 6, 5), ("one-shot", 3, 2)]
)
def test_what_one_lost_copy_costs(name, data, acks):
    assert sent(ready(f"ack-multicast-{name}")) == {"Data": data, "Ack": acks}


def test_a_message_behind_a_gap_is_held_until_one_nack_has_filled_it():
    outcome = ready("nack-multicast-gap")
    figures = find("nack-multicast").illustrate(History(outcome.trial.scenario, outcome.events))
    assert [each.text for each in figures if isinstance(each, Wait)] == ["holds second"]
    assert [send.node for send in of_kind(outcome, Send, type="Nack")] == [3]


def test_a_tick_between_a_message_and_its_ack_is_not_held_against_the_cost():
    workload = {"script": [{"node": 1, "text": "news", "at": "95ms"}]}
    world = trial(algorithm="ack-multicast", nodes=2, workload=workload, network={"delay": "5ms"})
    outcome = run(world, right_solution("ack-multicast/one_ticker"))
    assert outcome.judgement.messages == 4 and outcome.judgement.verdict == "pass"


@pytest.mark.parametrize(("delay", "broken"), [("5ms", ["message-cost"]), ("200ms", [])])
def test_cost_is_judged_only_where_messages_are_quick(delay, broken):
    world = trial(algorithm="ack-multicast", workload=ONE_MESSAGE, network={"delay": delay})
    assert properties(run(world, mutant("ack-multicast/acks_only_copies"))) == broken


@pytest.mark.parametrize(
    ("rest", "calm"),
    [
        ([Deliver(0.01, 2, 1), Deliver(0.01, 2, 2)], True),
        ([Deliver(0.01, 2, 2), Deliver(0.01, 2, 1)], False),
        ([Deliver(0.01, 2, 1), Deliver(0.01, 2, 1)], False),
        ([Deliver(0.01, 2, 1), Deliver(0.1, 2, 2)], False),
        ([Deliver(0.01, 2, 1), Stall(0.3, 0.2)], False),
    ],
    ids=["calm", "overtaken", "repeated", "slow", "stalled"],
)
def test_which_runs_are_calm(rest, calm):
    events = [Send(0, 1, 2, 1, "Data", b""), Send(0, 1, 2, 2, "Data", b""), *rest, End(5, True)]
    assert is_calm(History(trial(algorithm="ack-multicast").scenario, events)) == calm


def test_hours_of_retransmission_are_skipped_though_a_message_is_always_under_way():
    world = trial(
        algorithm="ack-multicast",
        nodes=3,
        params={"retransmit": "group", "timeout": "100ms"},
        network={"delay": "200ms"},
        workload=ONE_MESSAGE,
        faults=[{"at": "0s", "cut": [1, 3], "for": "600m"}],
    )
    outcome = run(Trial(world.scenario, replace(world.schedule, late_timers=True)))
    assert outcome.judgement.verdict == "pass"
    assert outcome.events[-1].time > 36_000 and outcome.judgement.messages < 5_000


def test_a_heartbeat_that_would_make_a_storm_is_refused():
    with pytest.raises(InputError, match="at least 100ms, or 0"):
        trial(algorithm="nack-multicast", params={"heartbeat": "1ms"})
