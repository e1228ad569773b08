"""A stage in which no property can be judged costs a right solution nothing."""

from dataclasses import replace

import pytest

from partita.engine.properties import NotJudged, Property
from partita.engine.source import read_solution
from partita.grading.exam import examine
from partita.grading.isolation import TRUSTED
from partita.grading.marks import score
from partita.model.trace import Inject
from partita.problems import find
from partita.report.searches import of_stages
from partita.search.result import SearchResult
from partita.search.stages import STAGES
from partita.search.tally import Tally
from tests.grading.classroom import assignment

LAB = "majority-sketch"


def survival(history):
    return None if history.all(Inject) else NotJudged("no node crashed")


@pytest.fixture
def exam_of(course, monkeypatch):
    """Examines the reference by one property, which needs a crash."""
    lab = find(LAB)
    only = Property("survival", "Calls return despite a crash.", survival)
    monkeypatch.setattr("partita.runner.trial.find", lambda _: replace(lab, properties=(only,)))
    monkeypatch.setattr("partita.grading.exam._NodeExam._confirm", lambda *_: None)
    (part,) = assignment(f"title: Lab\nparts: [{{algorithm: {LAB}, points: 10}}]\n").parts

    def exam_of(*stages):
        runs = {STAGES[name]: 5 for name in stages}
        monkeypatch.setattr("partita.grading.exam.usual_runs", lambda *_, **__: runs)
        return part, examine(part, read_solution(lab.reference), TRUSTED, print, strict=False)

    return exam_of


def test_the_stage_gets_no_tick_and_the_solution_its_points(exam_of):
    part, exam = exam_of("calm", "crashes")
    assert (exam.flaw, score(part, exam)) == (None, 10)
    assert exam.steps[0].untested == "no property could be judged"
    assert exam.properties == {"survival": None}


def test_an_exam_that_judged_nothing_at_all_has_no_score(exam_of):
    part, exam = exam_of("calm")
    assert (exam.flaw, score(part, exam)) == (None, None)


def test_nor_does_a_check_pass_that_judged_nothing():
    tally = Tally(runs=5, properties={"liveness": "no node crashed"})
    search = SearchResult(planned={"calm": 5}, stages={"calm": tally}, total=tally)
    result = of_stages(find("lcr"), search, "sim")
    assert result.unless_stopped.verdict == "inconclusive"
    assert result.details["stages"][0]["verdict"] == "not-judged"
