"""Volunteer computing: who computes what, and that nothing can be made up."""

from dataclasses import replace

import pytest

from partita.engine.figures import Caption
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Invoke, Report, Return, Send
from partita.problems import find
from partita.runner.trial import Trial
from partita.v1.volunteer_computing.volunteer_computing_pb2 import (
    Compute,
    Counted,
    Output,
    Result,
    Total,
)
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

ALGORITHM = find("volunteer-computing")
REFERENCE = read_solution(ALGORITHM.reference)


def run(solution=REFERENCE, nodes=3, **workload):
    return simulate(trial(algorithm=ALGORITHM.name, nodes=nodes, workload=workload), solution)


def changed(right, wrong):
    return reference_with("volunteer-computing", {right: wrong})


def outputs(outcome):
    return [parse(Output, call.data) for call in of_kind(outcome, Invoke, rpc="Computed")]


def test_with_no_missed_deadline_each_unit_is_computed_once_for_two_messages():
    outcome = run(nodes=5)
    assert sorted(output.unit for output in outputs(outcome)) == list(range(1, 13))
    (returned,) = of_kind(outcome, Return, rpc="RunJob")
    assert parse(Total, returned.data).sum == sum(output.value for output in outputs(outcome))
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 4 + 2 * 12)


def test_an_overdue_unit_is_computed_twice_and_counted_once():
    scenario = read_scenario(shipped_scenarios()["volunteer-computing-late-result"], find)
    outcome = simulate(Trial(scenario, Schedule(0)), REFERENCE)
    history = History(scenario, outcome.events)
    credited = [parse(Counted, e.data).worker for e in of_kind(outcome, Report, type="Counted")]
    assert credited == [3] * 4
    assert ALGORITHM.measure(history)["computations per unit"] == 5 / 4
    marks = [f.text.split()[-1] for f in ALGORITHM.illustrate(history) if isinstance(f, Caption)]
    assert marks == ["again", "spare"]


def test_the_server_has_no_processor():
    asks = "self.report(Compute(job=self.job, unit=unit, input=self.open[unit]))"
    outcome = run(changed("self.send(self.waiting.popleft(), assignment)", asks), units=1)
    assert not outputs(outcome)
    assert "the server has no processor" in outcome.judgement.violations[0].message


def test_a_server_that_never_counts_does_not_keep_the_run_going():
    outcome = run(changed("if message.job == self.job and", "if False and"), nodes=2, units=1)
    assert "liveness" in properties(outcome)
    assert len(outputs(outcome)) == 21


@pytest.mark.parametrize(
    ("kind", "type", "message", "words"),
    [
        (Send, "Result", Result(job=1, unit=1, value=10**6), "but its processor gave"),
        (Report, "Compute", Compute(job=1, unit=1, input=0), "with the input 0, but that is"),
        (Report, "Counted", Counted(job=1, unit=1, worker=3), "had come from node 3"),
        (Report, "Counted", Counted(job=1, unit=1, value=10**6, worker=2), "but its value is"),
        (Report, "Counted", Counted(job=9), "returned before the server had counted"),
        (Return, "RunJob", Total(sum=10**6), "but its values add up to"),
    ],
)
def test_what_is_made_up_is_named(kind, type, message, words):
    outcome, data = run(nodes=2, units=1), message.SerializeToString()
    forged = of_kind(outcome, kind, **{"rpc" if kind is Return else "type": type})
    events = [replace(e, data=data) if e in forged else e for e in outcome.events]
    violations = ALGORITHM.violations(History(outcome.trial.scenario, events))
    assert words in next(iter(violations)).message


def test_bytes_that_are_no_message_break_no_checker():
    outcome = run()
    events = [replace(e, data=b"\xff") if isinstance(e, Send) else e for e in outcome.events]
    history = History(outcome.trial.scenario, events)
    assert next(iter(ALGORITHM.violations(history))).property == "authenticity"
    assert ALGORITHM.illustrate(history)
