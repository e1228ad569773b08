"""Previews, feedback and Gradescope's results neither tick nor score what was not judged."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer

from partita.cli.preview import preview
from partita.grading import gradescope, hosted
from partita.grading.assignment_text import as_yaml
from partita.grading.exam_log import ExamLog
from partita.grading.examiner import Examiner
from partita.grading.isolation import TRUSTED
from partita.grading.marks import Exam, Flaw, Step, marks, not_judged, score
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.runner.trial import Trial
from tests.grading.classroom import RIGHT, assignment, write
from tests.support import solution

PRIVATE = "private: {scenarios: {nodes: 5}}"
PASSED = (Step("calm", "pass", 9), Step("reordered", "pass", 9), Step("containers", "pass", 3))


def lab(keys):
    return assignment(f"title: Lab\nparts: [{{algorithm: lcr, {keys}}}]\n")


def students_copy(keys):
    return assignment(as_yaml(lab(keys), private=False))


@pytest.mark.parametrize(
    ("keys", "earned", "waiting"),
    [
        (f"stages: {{calm: 3, scenarios: 7}}, {PRIVATE}", 3, 7),
        (f"stages: {{calm: 3, scenarios: 7}}, scenarios: {{nodes: 3}}, {PRIVATE}", 3, 7),
        (f"points: 10, stages: {{calm: 2, scenarios: 3}}, {PRIVATE}", 2, 8),
        (f"stages: {{calm: 4, reordered: 6}}, {PRIVATE}", 4, 6),
        (f"points: 10, {PRIVATE}", 0, 10),
        ("points: 10, stages: {calm: 3}, private: {}", 3, 7),
    ],
)
def test_points_that_need_a_private_scenario_wait(keys, earned, waiting):
    for part in (lab(keys).parts[0].public, students_copy(keys).parts[0]):
        exam = Exam((*PASSED, Step("scenarios", "pass", len(part.scenarios))))
        lines = marks(part, exam)
        assert (score(part, exam), not_judged(lines)) == (earned, waiting)
        assert {m.verdict for m in lines if m.name in ("scenarios", "all")} == {"not-judged"}


def test_points_that_a_public_flaw_has_lost_do_not_wait():
    part = students_copy(f"points: 10, stages: {{calm: 2, scenarios: 3}}, {PRIVATE}").parts[0]
    steps = (Step("calm", "pass", 9), Step("reordered", "fail"), Step("scenarios", "not reached"))
    exam = Exam(steps, Flaw("agreement", "two leaders"))
    assert (score(part, exam), not_judged(marks(part, exam))) == (2, 0)


def test_private_seeds_get_no_tick_and_leave_the_public_score():
    part = students_copy("points: 10, private: {seeds: 5}").parts[0]
    assert score(part, Exam(PASSED)) == 10
    assert [m.name for m in marks(part, Exam(PASSED)) if m.verdict != "pass"] == ["seeds"]


def test_no_grade_has_points_for_scenarios_that_do_not_exist():
    with pytest.raises(InputError, match="no scenarios to give points for"):
        lab("stages: {scenarios: 7}, private: {seeds: 5}")
    with pytest.raises(InputError, match="students' copy"):
        gradescope.autograder(students_copy(f"points: 10, {PRIVATE}"), print)


def test_the_preview_says_so_in_text_json_and_junit(monkeypatch, capsys):
    exam = Exam((*PASSED, Step("scenarios", "pass")), properties={"a": None, "b": "no crash"})
    monkeypatch.setattr(Examiner, "examine", lambda *_: exam)
    monkeypatch.setattr("partita.grading.preview.stand_in_notice", lambda *_: "")
    lab(f"stages: {{calm: 3, scenarios: 7}}, {PRIVATE}")
    write(".", {"solution.py": RIGHT})

    def printed(as_json):
        with pytest.raises(typer.Exit) as ending:
            preview(Path("lab.yaml"), Path(), 1, None, Path("ci.xml"), as_json)
        assert ending.value.exit_code == 0
        return capsys.readouterr().out

    text, data = printed(False), json.loads(printed(True))
    assert "Lab: 3 of 10, and 7 not judged" in text and "b, since no crash" in text
    assert "✓ calm" in text and "✓ scenarios" not in text
    assert (data["score"], data["points_not_judged"]) == (3, 7)
    assert data["properties"] == {"a": "kept", "b": "not-judged"}
    skipped = ElementTree.parse("ci.xml").find(".//testcase[@name='scenarios']/skipped")
    assert "7 not judged" in skipped.get("message")


def test_a_scenario_whose_fault_touched_nothing_gets_no_tick_and_costs_nothing():
    idle = "{nodes: 3, duration: 2m, faults: [{at: 1m, partition: [[1]], for: 1s}]}"
    part = lab(f"stages: {{scenarios: 7}}, scenarios: {idle}").parts[0]
    log = ExamLog(part, solution(RIGHT), (), "sim")
    with TRUSTED.simulator("lcr", solution(RIGHT)) as simulator:
        log.add_scenarios(
            lambda all: (simulator.simulate(Trial(s, Schedule())) for s in all), strict=False
        )
    mark, _containers = marks(part, log.exam)
    assert (mark.verdict, mark.earned) == ("not-judged", 7)


TWO = "title: Lab\nparts: [{algorithm: lcr, points: 4}, {name: b, algorithm: lcr, points: 6}]\n"


@pytest.mark.parametrize("first", [Exam(trouble="the time ran out"), RuntimeError("a bug")])
def test_gradescope_gets_a_total_that_names_what_it_leaves_out(monkeypatch, first):
    def results():
        return json.loads(Path("results/results.json").read_bytes())

    def examine(self, part, solution):
        assert results()["score"] == 0 and "NOT GRADED: lcr, b." in results()["output"]
        if part.name == "b":
            return Exam(PASSED)
        if isinstance(first, Exception):
            raise first
        return first

    monkeypatch.setattr(Examiner, "examine", examine)
    write("source", {"assignment.yaml": TWO})
    write("submission", {"lcr/solution.py": RIGHT, "b/solution.py": RIGHT})
    write("results", {})
    hosted.main(Path())
    assert results()["score"] == 6
    assert [test.get("score") for test in results()["tests"]] == [None, 6]
    assert "NOT GRADED: lcr." in results()["output"] and "up to 4 points" in results()["output"]


def test_an_unusable_submission_scores_0_on_gradescope():
    grades = [replace(each, status="ambiguous") for each in hosted.not_graded(assignment(TWO))]
    results = json.loads(hosted.results_json(grades))
    assert [test["score"] for test in results["tests"]] == [0, 0] and "output" not in results


def test_gradescope_has_results_even_if_python_cannot_start(tmp_path):
    script = (Path(gradescope.__file__).parent / "templates/run_autograder").read_text("utf-8")
    waiting = hosted.results_json(hosted.not_graded(assignment(TWO)))
    write("source", {"not-graded.json": waiting, "python-version": "0.0"})
    moved = script.replace("/autograder", str(tmp_path)).replace("$(mktemp -d)", str(tmp_path))
    subprocess.run(["bash", "-c", moved], check=True, capture_output=True)
    assert Path("results/results.json").read_bytes() == waiting
