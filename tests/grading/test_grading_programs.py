"""Ordinary programs, graded from a download into a gradebook."""

import re
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

from partita.cluster.docker_engine import client
from partita.cluster.hub.programs import patterns
from partita.grading import grader, submission_grader
from partita.grading.exam_log import ExamLog
from partita.grading.marks import Exam, Step, score
from partita.grading.program_exam import add_search
from partita.model.setup import Solution
from partita.model.trace import Blame, Failure, Trouble
from partita.runner.trial import judged
from partita.search.result import Explanation, SearchResult
from partita.search.tally import Tally
from tests.grading.classroom import assignment, grades, record, scores, table, write, zip_of
from tests.grading.hosting import on_gradescope
from tests.programs import cases
from tests.support import ROOT, partita, partita_json, trial

EXAMPLE = ROOT / "examples/existing-assignment"
LAB = (
    (EXAMPLE / "lab3.yaml")
    .read_text(encoding="utf-8")
    .replace("reference: solution", "stages: {calm: 2}")
)
RIGHT = {file.name: file.read_bytes() for file in (EXAMPLE / "solution").glob("replica.*")}
LOCAL_READ = (EXAMPLE / "submissions/bergbo_1002_50003_replica.py").read_text(encoding="utf-8")
GRADE = ("grade", "lab.yaml", "class.zip", "--out", "out")


def course(text=LAB):
    for name in ("adapter.py", "kv.proto"):
        shutil.copy(EXAMPLE / name, name)
    return assignment(text)


def canvas(**students):
    """Writes the download, from each student's files."""
    files = {
        f"{name}_{1000 + number}_{50000 + 100 * number + at}_{file}": data
        for number, (name, sent) in enumerate(students.items())
        for at, (file, data) in enumerate(sent.items())
    }
    Path("class.zip").write_bytes(zip_of(files))


def feedback(student):
    (folder,) = Path("out/feedback").glob(f"{student}*")
    return folder, (folder / "feedback.html").read_text(encoding="utf-8")


def with_exams(monkeypatch, examine, **options):
    monkeypatch.setattr(submission_grader.Examiner, "examine", examine)
    canvas(ada={"replica.py": "a"}, bo={"replica.py": "b"})
    paths = map(Path, ("lab.yaml", "class.zip", "out"))
    request = grader.Request(course(), *paths, jobs=2, trust=True, **options)
    return grader.grade(request, lambda text: None, lambda *_: None)


def test_a_program_that_was_crowded_out_is_examined_again_at_the_end(monkeypatch):
    examined = []

    def examine(self, part, solution, say, strict):
        examined.append(source := solution.files["replica.py"])
        if examined.count(b"a") == 1 and source == b"a":
            return Exam(trouble="the machine was busy", worth_retrying=True)
        return Exam((Step("calm", "pass", 1),))

    with_exams(monkeypatch, examine)
    assert examined[2:] == [b"a"]
    assert scores() == dict.fromkeys(("ada", "bo"), ("10", "graded"))


def test_a_machine_that_stays_busy_costs_no_marks(monkeypatch):
    with_exams(monkeypatch, lambda *_, **__: Exam(trouble="busy", worth_retrying=True))
    assert scores() == dict.fromkeys(("ada", "bo"), ("", "review"))
    assert not Path("out/canvas.csv").exists() or table("out/canvas.csv") == []


def test_an_adapter_that_cannot_load_stops_grading():
    course()
    canvas(ada=RIGHT)
    write(".", {"adapter.py": "def get(node, request): pass"})
    assert "has no function `put`" in partita(*GRADE, "--trust", status=2).text
    assert not Path("out").exists()


CALLS_OUT = """
import socket
for address in {addresses}:
    try:
        socket.create_connection(address, 2)
        SEEN = "reached"
    except OSError:
        SEEN = "missed"
"""


def was_reached(listener):
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


@pytest.mark.parametrize("trust", [True, pytest.param(False, marks=pytest.mark.docker)])
def test_a_program_reaches_a_listener_only_without_the_sandbox(trust):
    course()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = CALLS_OUT.format(addresses=[listener.getsockname()]) + "exit(SEEN + ' it')"
        canvas(ada={"replica-1.py": source})
        assert "No program for abd started" in partita(*GRADE, *["--trust"] * trust).text
        assert was_reached(listener) == trust
    assert (scores(), grades()["ada"]["note"]) == ({"ada": ("0", "graded")}, "load-error")
    assert ("reached it" if trust else "missed it") in feedback("ada")[1]
    assert "The simulator cannot run this program (replica.py:5 uses " in feedback("ada")[1]


def test_a_match_is_given_up_after_its_processor_time(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_MATCH_CPU_S", 0.2)
    assert len(patterns.find_all(re.compile("(a+)+b"), "ab aab")) == 2
    with pytest.raises(TimeoutError):
        patterns.find_all(re.compile("(a+)+b"), "a" * 99)


@pytest.mark.soak
def test_a_report_pattern_that_backtracks_for_ever_fails_its_own_program():
    own = "command: python node.py\nreports: {Leader: '(a+)+b(?P<id>[0-9])'}"
    assignment("title: Lab\nparts: [{algorithm: bully, points: 1, own_protocol: yes}]")
    canvas(ada={"partita.yaml": own, "node.py": "print('a' * 99)\nimport time\ntime.sleep(99)"})
    partita(*GRADE, "--trust")
    assert scores() == {"ada": ("0", "graded")}
    assert "the pattern for Leader takes over" in feedback("ada")[1]


def searched(*totals):
    """What a part makes of a search whose stages ended so."""
    part = course(LAB.replace("{calm: 2}", "{calm: 2, stalled: 3}")).parts[0]
    names = ["calm", "reordered", "stalled", "crashes"]
    search = SearchResult(dict(zip(names, totals, strict=False)), dict.fromkeys(names, 3))
    search.total.stopped_at = totals[-1].stopped_at
    log = ExamLog(part, Solution("", "", {}), names, "process")
    add_search(log, part, search, lambda found: Explanation(found, found))
    return score(part, log.exam)


def test_only_a_busy_stage_that_has_points_leaves_a_failure_undecided():
    def ended_by(event):
        return Tally.of(judged(trial(algorithm="abd", nodes=3), [event], None))

    passed, idle = Tally(3), Tally(3, empty=3)
    busy, failed = ended_by(Trouble(0, "busy")), ended_by(Failure(0, 1, Blame("exit", "it ended")))
    assert searched(passed, busy, passed, failed) == 5
    assert searched(passed, passed, busy, failed) is None
    assert searched(passed, passed, Tally(stopped_at=busy.stopped_at), failed) is None
    assert searched(passed, busy, Tally(), failed) == 5
    assert searched(passed, busy) is None
    assert searched(passed, passed, passed, idle) == 10
    assert searched(idle, passed, passed, passed) == 0


def test_new_hands_out_the_course_s_files_and_not_its_solution():
    shutil.copytree(EXAMPLE, "course")
    refused = partita("new", "course/lab3.yaml", "work", "--virtual-time", status=2)
    assert "needs an ordinary program" in refused.stderr
    partita("new", "course/lab3.yaml", "work")
    assert sorted(each.name for each in Path("work").iterdir()) == [
        *("assignment.yaml", "kv.proto", "partita.yaml")
    ]
    assert "solution" not in Path("work/assignment.yaml").read_text("utf-8").replace(
        "solution.py", ""
    )


def files_in(folder, prefix=""):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.soak
@pytest.mark.docker
def test_a_class_with_protocols_and_languages_of_its_own():
    assignment(
        "title: Lab\nparts: [{algorithm: raft, own_protocol: yes, points: 10, stages: {calm: 2}}]"
    )
    gateway = client().networks.get("bridge").attrs["IPAM"]["Config"][0].get("Gateway")
    listeners = [socket.create_server((host, 0)) for host in filter(None, ["127.0.0.1", gateway])]
    right = files_in(cases.RAFT.write(Path("right")))
    probe = CALLS_OUT.format(addresses=[each.getsockname() for each in listeners]).encode()
    canvas(
        ada={name.replace(".", "-1."): data for name, data in right.items()},
        bo={"lab.zip": zip_of(files_in(ROOT / "tests/programs/go_store", "Lab 3/"))},
        cy=files_in(cases.WRONG["log-not-on-disk"].write(Path("forgets"))),
        di=right | {"server.py": probe + cases.WRONG["local-read"].source().encode()},
        ed=right | {"partita.yaml": "image: alpine\ncommand: sh"},
    )
    partita(*GRADE)
    marks = {row["Student"]: row["Lab"] for row in table("out/canvas.csv")}
    assert marks.pop("di") in ("0", "2")  # A calm run may show its stale read.
    assert marks == {"ada": "10", "bo": "10", "cy": "2", "ed": "0"}
    assert not any(map(was_reached, listeners))
    assert "not judged" in feedback("ada")[1] and "does not allow" in feedback("ed")[1]
    for listener in listeners:
        listener.close()


@pytest.mark.soak
@pytest.mark.docker
def test_from_the_preview_to_a_replay_of_the_feedback():
    course()
    partita("new", "lab.yaml", "work")
    write("work", {"replica.py": LOCAL_READ, "venv/lib/large.py": ""})
    result = partita_json("check", "assignment.yaml", cwd="work", status=1)
    assert "real time" not in (result["notice"] or "")
    partita("pack", "assignment.yaml", cwd="work")
    assert sorted(zipfile.ZipFile("work/submission.zip").namelist()) == [
        *("kv.proto", "partita.yaml", "replica.py")
    ]
    canvas(bo={"submission.zip": Path("work/submission.zip").read_bytes()})
    partita(*GRADE)
    assert grades()["bo"]["note"] == "linearizability"
    replayed = partita_json("replay", feedback("bo")[0] / "abd.counterexample.json", status=1)
    assert replayed["sandboxed"] and replayed["reproduced"]


@pytest.mark.soak
def test_feedback_on_a_private_scenario_has_none_of_the_program_s_output():
    course(LAB + "    private: {scenarios: [{nodes: [71, 72, 73]}]}\n")
    gives_up = b"import sys\nif sys.argv[2] == '72': sys.exit('I am ' + sys.argv[2])\n"
    canvas(ada=RIGHT | {"replica.py": gives_up + RIGHT["replica.py"]})
    partita(*GRADE, "--trust")
    folder, page = feedback("ada")
    assert scores() == {"ada": ("2", "graded")}
    assert "I am 72" in record(folder.name)["parts"][0]["flaw"]["message"]
    assert "I am" not in page and [each.name for each in folder.iterdir()] == ["feedback.html"]


@pytest.mark.soak
@pytest.mark.docker
def test_gradescope_runs_a_program_as_another_user():
    course()
    partita("export", "gradescope", "lab.yaml")
    checks = b"import os\nassert os.getuid() and not os.access('/autograder/source', os.R_OK)\n"
    sent = RIGHT | {"replica.py": checks + RIGHT["replica.py"]}
    results = on_gradescope(zipfile.ZipFile("autograder.zip"), sent)
    assert results["score"] == 10, results
