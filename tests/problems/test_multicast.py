"""The multicasts together: what each leaves unpromised, their costs, figures and workloads."""

from dataclasses import replace

import pytest

from partita.engine.figures import Caption, Reading, Wait
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.variants import reference_for
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, Invoke, Report, Send
from partita.problems import find, names
from partita.problems.multicast.multicast_log import multicast_log
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial
from partita.v1.multicast.multicast_pb2 import MulticastRequest
from tests.support import of_kind, properties, trial

SCENARIOS = {name: read_scenario(path, find) for name, path in shipped_scenarios().items()}
MULTICASTS = [name for name in names() if find(name).problem.name == "multicast"]
LADDER = {"agreement", "fifo-order", "causal-order", "total-order"}


def run(trial):
    return run_trial(trial, reference_for(find(trial.scenario.algorithm), trial.scenario), "sim")


def history(outcome):
    return History(outcome.trial.scenario, outcome.events)


@pytest.mark.parametrize(
    "name", [name for name in MULTICASTS if LADDER - {p.name for p in find(name).promises()}]
)
def test_the_reference_breaks_a_stronger_property_and_keeps_its_own(name):
    """An algorithm joins in with a scenario that expects such a property to fall."""
    algorithm = find(name)
    own = [s for s in SCENARIOS.values() if s.algorithm == name and algorithm.unpromised(s)]
    assert LADDER & {scenario.violates for scenario in own}
    for seed, scenario in enumerate(own, 1):
        broken = properties(run(Trial(scenario, Schedule(seed))))
        assert scenario.violates in broken
        assert len(broken) == 1 or algorithm.model.departures(scenario)


@pytest.mark.parametrize(
    ("name", "each"), [("fifo-multicast", 4), ("causal-multicast", 4), ("relay-multicast", 20)]
)
def test_a_multicast_on_five_nodes_costs_what_the_formula_says(name, each):
    outcome = run(trial(algorithm=name, nodes=5, workload={"multicasts": 2}))
    assert outcome.judgement.verdict == "pass"
    assert find(name).formula.total(outcome.trial.scenario) == each
    assert outcome.judgement.messages == 10 * each


def test_a_reply_follows_the_delivery_that_it_answers():
    outcome = run(trial(algorithm="causal-multicast", nodes=3, workload={"replies": 1}))
    replies = [m for m in multicast_log(history(outcome)).messages if " re " in m.text]
    assert len(replies) >= 6
    for reply in replies:
        seen = {m.text.split()[0] for m, at in reply.sender.delivered.items() if at < reply.at}
        assert reply.text.split()[-1] in seen


def test_clients_go_on_until_the_duration_has_passed():
    workload = {"senders": [2], "unordered": 1, "texts": "random"}
    outcome = run(trial(algorithm="causal-multicast", nodes=3, duration="300ms", workload=workload))
    calls = of_kind(outcome, Invoke)
    requests = [parse(MulticastRequest, call.data) for call in calls]
    assert {call.node for call in calls} == {2} and 0.25 < calls[-1].time < 0.3
    assert len({each.text for each in requests if each.unordered}) == len(calls)


@pytest.mark.parametrize("readable", [True, False])
def test_the_answer_is_shown_as_held_from_its_arrival_to_its_delivery(readable):
    outcome = run(Trial(SCENARIOS["causal-multicast-answer"], Schedule(0)))
    events = [
        replace(e, data=b"\xff\xff") if isinstance(e, Send) and not readable else e
        for e in outcome.events
    ]
    algorithm, record = find("causal-multicast"), History(outcome.trial.scenario, events)
    figures = algorithm.illustrate(record)
    came, went = of_kind(outcome, Deliver, node=3)[0], of_kind(outcome, Report, node=3)[1]
    held_ms = 1000 * (went.time - came.time)
    assert [each for each in figures if isinstance(each, Wait)] == [
        Wait(events.index(came), events.index(went), "holds answer")
    ]
    captions = [each for each in figures if isinstance(each, Caption)]
    assert [each.text for each in captions if events[each.at].node == 3] == ["question", "answer"]
    readings = sorted(each.value for each in figures if isinstance(each, Reading))
    assert held_ms > 100 and readings == [0] * 5 + [held_ms]
    called_s = {parse(MulticastRequest, e.data).text: e.time for e in of_kind(outcome, Invoke)}
    latencies = [1000 * (events[each.at].time - called_s[each.text]) for each in captions]
    assert algorithm.measure(record) == pytest.approx(
        {"delivery latency (ms)": sum(latencies) / 6, "hold-back time (ms)": held_ms / 6}
    )


def test_an_unordered_message_passes_one_that_waits():
    outcome = run(Trial(SCENARIOS["causal-multicast-unordered"], Schedule(0)))
    assert [m.text for m in multicast_log(history(outcome)).members[2].delivered] == ["aside"]


@pytest.mark.parametrize(
    ("workload", "complaint"),
    [
        ({"script": [{"node": 1, "text": 1}, {"node": 2, "text": "1"}]}, "two lines have the text"),
        ({"script": [{"node": 1, "text": "a", "after": "b"}]}, "no earlier line has the text b"),
        ({"script": [{"node": 9, "text": "a"}]}, "there is no node 9"),
        ({"senders": [9]}, "there is no node 9"),
        ({"withhold": {"node": 1, "to": [1]}}, "only links to other nodes"),
    ],
)
def test_a_workload_that_cannot_be_played_is_refused(workload, complaint):
    with pytest.raises(InputError, match=complaint):
        trial(algorithm="fifo-multicast", nodes=3, workload=workload)
