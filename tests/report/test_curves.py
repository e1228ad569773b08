"""The numbers behind a report's charts."""

from partita.engine.source import read_solution
from partita.problems import find
from partita.report.page.curves import curves
from partita.report.record import Record
from tests.simulator import simulate
from tests.support import trial


def charts(algorithm, **scenario):
    run = trial(algorithm=algorithm, **scenario)
    outcome = simulate(run, read_solution(find(algorithm).reference))
    return {each.title: each for each in curves(Record(run.scenario, outcome.events, {}, None))}


def test_a_count_holds_until_it_changes_and_a_name_keeps_its_place():
    drawn = charts("raft", nodes=[10, 2, 9], duration=2)
    assert drawn["Applied (index)"].style == "steps"
    assert list(drawn["Applied (index)"].series) == ["node 2", "node 9", "node 10"]
    assert list(drawn["Request latency (ms)"].series) == ["Cas", "Get", "Put"]


def test_a_clock_drifts_between_its_readings():
    assert charts("berkeley", nodes=3)["Clock error (ms)"].style == "lines"
