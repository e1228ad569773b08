"""Ordinary programs, graded from a download into a gradebook."""

import shutil
from pathlib import Path

from partita.grading import desk, grader
from partita.grading.marks import Exam, Step
from tests.grading.classroom import assignment, grades, scores, table, write, zip_of
from tests.support import ROOT, partita

EXAMPLE = ROOT / "examples/existing-assignment"
LAB = (EXAMPLE / "lab3.yaml").read_text(encoding="utf-8").replace("    reference: solution\n", "")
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
    monkeypatch.setattr(desk.Examiners, "examine", examine)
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


def test_a_program_that_does_not_start_is_told_why():
    course()
    write("work", {"replica.py": "print('starting')\nimport not_installed\n"})
    canvas(ada={"replica-1.py": Path("work/replica.py").read_bytes()})
    assert "No program for abd started" in partita(*GRADE, "--trust").text
    assert (scores(), grades()["ada"]["note"]) == ({"ada": ("0", "graded")}, "load-error")
    assert "not_installed" in feedback("ada")[1]


def test_new_hands_out_the_course_s_files_and_not_its_solution():
    shutil.copytree(EXAMPLE, "course")
    partita("new", "course/lab3.yaml", "work")
    assert sorted(each.name for each in Path("work").iterdir()) == [
        *("assignment.yaml", "kv.proto", "partita.yaml")
    ]
    assert "solution" not in Path("work/assignment.yaml").read_text("utf-8").replace(
        "solution.py", ""
    )
