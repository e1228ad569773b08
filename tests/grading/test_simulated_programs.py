"""The exam of a Python program: the simulator first, and then a few runs on real nodes."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from partita.grading import program_exam
from partita.grading.exam_log import ExamLog
from partita.grading.finder import SolutionFinder
from partita.grading.hosted import results_json
from partita.grading.isolation import TRUSTED
from partita.grading.marks import Exam, Flaw, Step, score
from partita.grading.submission_grader import graded, result_key
from partita.model.setup import Solution
from partita.model.trace import Blame, Failure, Trouble
from partita.runner.trial import judged
from partita.search.result import Explanation
from partita.search.tally import Tally
from tests.grading.classroom import assignment, record, scores, write
from tests.grading.hosting import on_gradescope
from tests.grading.test_grading_programs import GRADE, canvas, feedback, files_in
from tests.programs.cases import BLOCKING, RICART, WRONG
from tests.support import partita, partita_json, trial

LAB = """title: Lab
parts:
  - algorithm: ricart-agrawala
    points: 10
    stages: {calm: 2, reordered: 3}
    plain_grpc: true
"""
OWN_PROTOCOL = f"{LAB}    own_protocol: true\n"
IS_REAL = 'type(threading.Lock()).__module__ == "_thread"'
WAITS = "            self.changed.wait_for(lambda: not self.missing)\n"
ONLY_SIMULATED = RICART.but((WAITS, f"            if not {IS_REAL}:\n    {WAITS}"))
ONLY_REAL = RICART.but((WAITS, f"            assert {IS_REAL}\n{WAITS}"))
NEVER_WAKES = RICART.but(("            self.changed.notify_all()\n", ""))


def exam_of(case, text=LAB, isolation=TRUSTED):
    (part,) = assignment(text).parts
    sent = SolutionFinder(case.write(Path("sent")), [part]).find(part).solution
    return program_exam.examine_program(part, sent, isolation, print, strict=False)


def verdicts(exam):
    return {step.name: step.verdict for step in exam.steps}


def test_a_deadlock_is_shrunk_and_told_by_thread_and_line(monkeypatch):
    # It waits in real time.
    monkeypatch.setattr(program_exam._ProgramExam, "_fails_only_in", lambda *_: False)
    exam = exam_of(NEVER_WAKES)
    line = NEVER_WAKES.source().splitlines(keepends=True).index(WAITS) + 1
    assert (exam.flaw.property, exam.flaw.simulated) == ("liveness", True)
    assert f"server.py:{line}" in exam.flaw.picture and "2 nodes" in exam.flaw.picture
    assert json.loads(exam.flaw.counterexample)["backend"] == "sim"
    assert verdicts(exam)["containers"] == "not reached"


@pytest.mark.parametrize(
    ("ending", "points"),
    [(None, 10), (Failure(0, 1, Blame("exit", "it ended")), 2), (Trouble(0, "busy"), None)],
)
def test_only_what_real_nodes_confirm_earns_points_and_a_busy_machine_gives_none(ending, points):
    (part,) = assignment(LAB).parts
    stages = ["calm", "reordered", "stalled"]
    simulated, real = (ExamLog(part, Solution("", "", {}), stages, on) for on in ("sim", "process"))
    for stage in stages:
        simulated.add_stage(stage, Tally(500), None)
        total = Tally(4)
        if ending and stage == "reordered":
            total = Tally.of(judged(trial(algorithm=part.algorithm), [ending], None))
        if not real.add_stage(stage, total, lambda found: Explanation(found, found)):
            break
    simulated.add_confirmation(real)
    assert score(part, simulated.exam) == points
    assert simulated.steps["calm"].runs == 500
    assert verdicts(simulated.exam)["stalled"] == ("not reached" if ending else "pass")


def test_a_program_that_outgrows_the_simulator_s_memory_is_left_to_real_nodes(monkeypatch):
    monkeypatch.setattr(program_exam._ProgramExam, "in_real_time", lambda _: Exam())
    hoards = RICART.but(("self.clock += 1", "self.clock += len(bytes(1 << 30))"))
    (step,) = exam_of(hoards, isolation=replace(TRUSTED, memory_bytes=500 << 20)).steps
    assert (step.name, step.verdict) == ("simulator", "not-judged")
    assert "its nodes together use more than 500 MiB" in step.meaning


@pytest.mark.soak
def test_a_program_that_works_only_on_real_nodes_loses_nothing():
    exam = exam_of(ONLY_REAL)
    assert score(assignment(LAB).parts[0], exam) == 10
    assert "it fails every calm run there, and none on real nodes" in exam.steps[-1].meaning


def test_a_program_is_examined_again_when_another_stage_gets_points():
    def key(stages):
        (part,) = assignment(LAB.replace("{calm: 2, reordered: 3}", stages)).parts
        return result_key(
            part, SolutionFinder(RICART.write(Path("sent")), [part]).find(part).solution
        )

    assert key("{calm: 2}") == key("{calm: 3}") != key("{calm: 2, reordered: 3}")


@pytest.mark.parametrize(
    ("private_seeds", "flaw", "told"),
    [
        ("[]", {"simulated": True}, "`partita check assignment.yaml` makes this same run"),
        ("[8204177]", {"simulated": True}, '{"the": "run"}'),
        ("[]", {}, '{"the": "run"}'),
        ("[]", {"private": True}, "a private scenario breaks this"),
    ],
)
def test_gradescope_says_how_to_replay_a_failure(private_seeds, flaw, told):
    (part,) = assignment(f"{LAB}    private: {{seeds: {private_seeds}}}\n").parts
    exam = Exam((Step("calm", "fail", 1),), Flaw("liveness", "", "", '{"the": "run"}', **flaw))
    grade = graded(part, SolutionFinder(RICART.write(Path("sent")), [part]).find(part), exam)
    (test,) = json.loads(results_json([grade]))["tests"]
    assert told in test["output"].splitlines()[-1]


def test_an_exam_that_an_earlier_release_stored_opens():
    steps, flaw = [{"name": "calm", "verdict": "fail"}], {"property": "a", "message": ""}
    exam = msgspec.convert({"steps": steps, "flaw": flaw}, Exam)
    assert (exam.steps, exam.flaw.simulated) == ((Step("calm", "fail"),), False)


@pytest.mark.soak
def test_leaving_the_simulator_in_a_private_scenario_gives_nothing_of_it_away():
    leaves = "if len(PEERS) == 7:\n    grpc.server(OUTBOX).add_insecure_port(f'seen{[*PEERS]}')\n"
    case = RICART.but(("def sender(", f"{leaves}def sender("))
    exam = exam_of(case, f"{LAB}    private: {{scenarios: [{{nodes: 8}}]}}\n")
    assert "(in a private scenario)" in exam.steps[-1].meaning
    assert "seen" not in repr(exam.steps)


@pytest.mark.soak
@pytest.mark.docker
def test_a_class_in_the_sandbox_gets_what_its_previews_said():
    assignment(OWN_PROTOCOL)
    leaves = BLOCKING.but(("import grpc\n", "import grpc\nimport ctypes\nctypes.c_int()\n"))
    sent = {"ada": RICART, "bo": WRONG["no-tie-break"], "cy": ONLY_SIMULATED, "di": leaves}
    canvas(**{name: files_in(case.write(Path(name))) for name, case in sent.items()})
    partita(*GRADE)
    marks = {name: points for name, (points, _) in scores().items()}
    assert marks.pop("bo") in ("0", "2")
    assert marks == {"ada": "10", "cy": "0", "di": "10"}
    assert "uses the library ctypes" in feedback("di")[1]
    assert "This run was in real time" in feedback("cy")[1]

    write("bo", {"assignment.yaml": OWN_PROTOCOL})
    (previewed,) = partita_json("check", "assignment.yaml", cwd="bo", status=1)["parts"]
    (recorded,) = record(feedback("bo")[0].name)["parts"]
    assert previewed["score"] == recorded["score"]
    assert previewed["violations"][0]["message"] == recorded["flaw"]["message"]


@pytest.fixture
def bundle():
    assignment(LAB)
    partita("export", "gradescope", "lab.yaml")
    return zipfile.ZipFile("autograder.zip")


@pytest.mark.docker
def test_gradescope_grades_a_plain_grpc_part(bundle):
    right = on_gradescope(bundle, files_in(RICART.write(Path("right"))))
    assert right["score"] == 10, right["tests"][0]["output"]
    assert "again on real nodes" in right["tests"][0]["output"]


@pytest.mark.soak
@pytest.mark.docker
def test_gradescope_fails_a_wrong_plain_grpc_program(bundle):
    wrong = on_gradescope(bundle, files_in(NEVER_WAKES.write(Path("wrong"))))
    assert wrong["score"] == 0 and "server.py:" in wrong["tests"][0]["output"], wrong


def test_a_failed_scenario_counts_whatever_its_ids(monkeypatch):
    monkeypatch.setattr(program_exam, "search_stage", lambda *_, **__: Tally(500))
    monkeypatch.setattr(
        program_exam._ProgramExam, "_confirmation", lambda *_: pytest.fail("it passed")
    )
    part = "algorithm: ricart-agrawala, points: 10, own_protocol: true"
    exam = exam_of(NEVER_WAKES, f"title: Lab\nparts: [{{{part}, scenarios: [nodes: [2, 4, 6]]}}]")
    assert (verdicts(exam)["scenarios"], exam.flaw.property) == ("fail", "liveness")
