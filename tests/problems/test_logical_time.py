"""Logical clocks: the worked examples, scripts, and checkers on traces written by hand."""

from dataclasses import replace

import pytest

from partita.engine.figures import Caption
from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, End, Invoke, Report, Return, Send
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial
from partita.v1.logical_time import lamport_clock_pb2, matrix_clock_pb2
from partita.v1.logical_time.logical_time_pb2 import PostRequest
from tests.known_solutions import mutant
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

NINE = ["a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2", "c3"]


def shipped(name, **changes):
    return Trial(replace(read_scenario(shipped_scenarios()[name], find), **changes), Schedule(0))


def run(trial, known=None, backend="sim"):
    solution = known.read() if known else read_solution(find(trial.scenario.algorithm).reference)
    return simulate(trial, solution) if backend == "sim" else run_trial(trial, solution, backend)


def history(outcome):
    return History(outcome.trial.scenario, outcome.events)


def captions(outcome):
    assert outcome.judgement.verdict == "pass"
    figures = find(outcome.trial.scenario.algorithm).illustrate(history(outcome))
    captions = [each for each in figures if isinstance(each, Caption)]
    assert [outcome.events[each.at] for each in captions] == of_kind(outcome, Report)
    return [each.text for each in captions]


@pytest.mark.parametrize(
    ("name", "stamps", "backend"),
    [
        ("lamport-clock", "1 2 5 2 3 4 1 2 3", "sim"),
        ("vector-clock", "1,0,0 2,0,0 3,3,1 1,1,0 1,2,1 1,3,1 0,0,1 0,0,2 0,0,3", "sim"),
        ("vector-clock", "1,0,0 2,0,0 3,3,1 1,1,0 1,2,1 1,3,1 0,0,1 0,0,2 0,0,3", "process"),
    ],
)
def test_the_nine_events_get_the_textbook_stamps(name, stamps, backend):
    expected = [f"{event}: {stamp}" for event, stamp in zip(NINE, stamps.split(), strict=True)]
    assert sorted(captions(run(shipped(f"{name}-example"), backend=backend))) == expected


def test_the_matrix_at_a3_has_the_vectors_of_a3_b3_and_c1():
    outcome = run(shipped("matrix-clock-example"))
    assert captions(outcome)[-1] == "a3: 3,3,1 | 1,3,1 | 0,0,1"
    last = matrix_clock_pb2.Event.FromString(of_kind(outcome, Report)[-1].data)
    assert last.seen_by_all == {1: 0, 2: 0, 3: 1}


def test_the_rule_corrects_machine_clocks_that_would_fail_without_it():
    machines = shipped("lamport-clock-machine-clocks")
    assert captions(run(machines)) == ["A: 6", "16", "B: 24", "40", "C: 60", "61", "D: 69", "70"]
    assert properties(run(machines, mutant("lamport-clock/wall_clock"))) == ["clock-condition"]


def test_only_the_hidden_channel_breaks_the_clock_condition():
    hidden = shipped("lamport-clock-hidden-channel")
    (violation,) = run(hidden).judgement.violations
    assert violation.message == (
        "node 1's step order happened before node 2's step cancel (one client told the other, "
        "and no node saw it), but their stamps fall from 3 to 1"
    )
    script = [{"node": line.node, "event": line.event} for line in hidden.scenario.workload.script]
    assert not properties(run(trial(algorithm="lamport-clock", workload={"script": script})))


@pytest.mark.parametrize(("name", "integers"), [("lamport-clock", 1), ("matrix-clock", 16)])
def test_a_post_costs_one_message(name, integers):
    outcome = run(trial(algorithm=name, nodes=4, workload={"events": 5, "posts": 1}))
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 20)
    assert find(name).measure(history(outcome)) == {"integers per message": integers}


@pytest.mark.parametrize(
    "scenario",
    [
        {"nodes": 1},
        {"nodes": 30, "topology": "tree"},
        {"network": {"loss": 0.3, "duplicate": 0.3}},
        {"faults": [{"at": "30ms", "crash": 2}]},
        {"faults": [{"after": {"node": 2, "reports": "Event"}, "crash": 2}]},
    ],
    ids=str,
)
def test_stamps_stay_right_whatever_becomes_of_the_notes(scenario):
    assert run(trial(algorithm="matrix-clock", **scenario)).judgement.verdict == "pass"


def test_a_script_goes_on_without_a_node_that_stays_down():
    script = [
        {"node": 1, "event": "a", "to": 2, "at": "1s"},
        {"node": 2, "event": "b", "receives": "a"},
        {"node": 2, "event": "c"},
    ]
    faults = [{"at": "0s", "crash": 1}]
    outcome = run(trial(algorithm="lamport-clock", workload={"script": script}, faults=faults))
    assert captions(outcome) == ["c: 1"]


@pytest.mark.parametrize(
    "harm", [{"network": {"loss": 1}}, {"faults": [{"at": "0s", "crash": 2}]}], ids=str
)
def test_a_script_that_waits_for_a_lost_note_is_no_pass(harm):
    script = [
        {"node": 1, "event": "a", "to": 2, "at": "1s"},
        {"node": 2, "event": "b", "receives": "a"},
        {"node": 1, "event": "c"},
    ]
    judgement = run(trial(algorithm="lamport-clock", workload={"script": script}, **harm)).judgement
    assert judgement.verdict == "inconclusive"
    assert judgement.reason == "the script stopped at b: node 2 never took in the Note a"


def test_a_script_shrinks_to_scripts_that_can_be_played():
    workload = shipped("vector-clock-example").scenario.workload
    without_node_3 = workload.renamed({1: 7, 2: 8})
    assert [line.event for line in without_node_3.script] == ["a1", "a2", "b1", "b3", "a3"]
    assert {line.to for line in without_node_3.script} == {7, 8, None}
    for simpler in workload.simpler():
        assert simpler != workload
        trial(algorithm="vector-clock", workload=simpler.model_dump(mode="json", exclude_none=True))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"node": 1, "event": "a"}, "two events are named a"),
        ({"node": 1, "event": "x", "to": 1}, "goes to another node"),
        ({"node": 1, "event": "x", "to": 9}, "there is no node 9"),
        ({"node": 1, "event": "x", "to": 3}, "node 1 has no link to node 3"),
        ({"node": 1, "event": "x", "after": "y"}, "no earlier line has the event y"),
        ({"node": 3, "event": "x", "receives": "a"}, "a sends nothing to node 3"),
        ({"node": 2, "event": "x", "receives": "a"}, "a is received twice"),
        ({"node": 2, "event": "x", "receives": "a", "at": "1s"}, "it takes no `at`"),
    ],
)
def test_a_mistake_in_a_script_is_named(line, message):
    script = [{"node": 1, "event": "a", "to": 2}, {"node": 2, "event": "b", "receives": "a"}, line]
    with pytest.raises(InputError, match=f"workload.script.*{message}"):
        trial(algorithm="lamport-clock", topology="line", workload={"script": script})


def asks(node, name, to=0):
    request, rpc = PostRequest(name=name, to=to).SerializeToString(), "Post" if to else "Step"
    call = ord(name) - ord("a") + 1
    return [Invoke(0, node, call, rpc, request), Return(0, node, call, rpc, b"")]


def note(node, name, to):
    data = lamport_clock_pb2.Note(name=name).SerializeToString()
    return [Send(0, node, to, ord(name), "Note", data), Deliver(0, to, ord(name))]


def stamps(node, name, timestamp):
    event = lamport_clock_pb2.Event(name=name, timestamp=timestamp)
    return [Report(0, node, "Event", event.SerializeToString())]


POSTED = [*asks(1, "a", 2), *note(1, "a", 2)]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (POSTED + stamps(2, "a", 9) + stamps(1, "a", 5), None),
        (POSTED + stamps(2, "a", 5) + stamps(1, "a", 5), "both have the stamp 5"),
        (POSTED + stamps(1, "a", 5) + asks(2, "b") + stamps(2, "b", 1) + stamps(2, "a", 6), None),
        (POSTED + stamps(2, "a", 2), "node 1's send of a had not been reported"),
        (asks(1, "a", 2) + stamps(1, "a", 1), "no Note of that name left for node 2"),
        (asks(1, "a", 2) + stamps(2, "a", 2), "no Step, Post or Note of that name had reached it"),
        (asks(1, "a") + stamps(1, "a", 1) + stamps(1, "a", 2), "reported twice"),
        (asks(1, "a") + note(1, "b", 2), "had no Post of that name"),
        (asks(1, "a") + asks(1, "b") + stamps(1, "b", 1) + stamps(1, "a", 2), "asked for first"),
        (
            [
                *[*POSTED, *stamps(2, "a", 2), *asks(2, "b", 1), *stamps(2, "b", 3)],
                *[*note(2, "b", 1), *stamps(1, "b", 4), *stamps(1, "a", 5)],
            ],
            "node 1's send of a was reported after an event that its own Note had caused",
        ),
    ],
)
def test_the_order_comes_from_notes_and_reports(events, words):
    scenario = trial(algorithm="lamport-clock", nodes=2).scenario
    judgement = judge(find("lamport-clock"), scenario, [*events, End(1, settled=True)])
    assert words in judgement.violations[0].message if words else judgement.verdict == "pass"
