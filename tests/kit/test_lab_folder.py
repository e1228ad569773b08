"""A lab of one's own, as a folder that commands take by its path."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from partita.starters.own_lab import write_own_lab
from tests.grading.classroom import scores, write
from tests.grading.hosting import on_gradescope
from tests.support import partita, partita_json

QUICK = ("--runs", 20, "--jobs", 1)
ASSIGNMENT = "title: Scores\nparts:\n  - {algorithm: ../best-of, points: 10}\n"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write_own_lab("best-of", Path("best-of"))
    return Path("best-of")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def reference(lab):
    return (lab / "reference.py").read_text(encoding="utf-8")


def lazy(lab):
    return reference(lab).replace("await self.ask_majority(request.points)", "pass")


def test_a_failure_replays_and_reports_from_any_folder(lab, tmp_path):
    write(".", {"lazy.py": lazy(lab)})
    result = partita_json("check", "./best-of/lab.py", "lazy.py", "--out", "out", *QUICK, status=1)
    assert result["properties"]["no-lost-score"] == "broken"
    (elsewhere := tmp_path / "elsewhere").mkdir()
    assert "no-lost-score" in partita("replay", tmp_path / "out", cwd=elsewhere, status=1).text
    partita("report", tmp_path / "out", cwd=elsewhere)


def test_a_stored_file_cannot_name_a_folder(lab, tmp_path):
    write(".", {"lazy.py": lazy(lab)})
    partita("check", lab, "lazy.py", "--out", "out", *QUICK, status=1)
    write(".", {"planted/lab.py": "open('ran', 'w').close()"})
    stored = Path("out/counterexample.json")
    data = json.loads(stored.read_bytes())
    for name in ("planted", "./planted", str(tmp_path / "planted")):
        data["scenario"]["algorithm"] = name
        stored.write_text(json.dumps(data), encoding="utf-8")
        partita("replay", stored, status=2)
    assert not Path("ran").exists()


def test_students_get_all_but_the_solutions(lab, monkeypatch, tmp_path):
    write(lab, {"titles.py": "TITLE = 'Best of'", "another_solution.py": reference(lab)})
    edit(lab / "lab.py", "HERE = ", "from . import titles\nHERE = ")
    write(".", {"course/lab1.yaml": ASSIGNMENT})
    partita("new", "course/lab1.yaml", "student")
    copied = sorted(path.name for path in Path("student/labs/best-of").iterdir())
    assert copied == ["best_of.proto", "handout.md", "lab.py", "titles.py"]
    handout = Path("student/handout.md").read_text(encoding="utf-8")
    assert "## Problem\n\nPlayers submit" in handout and "partita check labs/best-of ." in handout
    assert "| `retry` | `100ms` | How long" in handout and "Of 5 nodes, at most 2 may" in handout

    write("student", {"solution.py": reference(lab)})
    shutil.rmtree(lab)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    partita("check", "labs/best-of", ".", *QUICK, cwd="student")
    partita("pack", "assignment.yaml", ".", cwd="student")


def test_an_assignment_does_not_rest_on_a_remembered_folder(lab):
    partita("check", lab, *QUICK)
    write(".", {"course/lab1.yaml": ASSIGNMENT.replace("../", "")})
    assert "give the path" in partita("new", "course/lab1.yaml", "student", status=2).text


def test_a_students_copy_does_not_judge_in_place_of_the_lab(lab):
    write(".", {"lazy.py": lazy(lab)})
    partita("check", lab, "lazy.py", "--out", "out", *QUICK, status=1)
    partita("new", lab, "student")
    edit(Path("student/labs/best-of/lab.py"), "found < stored", "False")
    partita("check", "student/labs/best-of", "lazy.py", *QUICK)
    assert f"Using the lab in {lab.resolve()}" in partita("replay", "out", status=1).stderr
    assert "give the path" in partita("check", "best-of", cwd="student", status=2).text


def test_a_bare_name_in_a_file_runs_no_folder():
    write(".", {"planted/lab.py": "open('ran', 'w').close()", "s.yaml": "algorithm: planted"})
    partita("run", "s.yaml", status=2)
    assert not Path("ran").exists()


def test_an_operation_of_many_requests_is_not_cut_off(lab):
    one = '            await session.request("Best", pb.BestRequest())\n'
    edit(lab / "lab.py", one, f"            for _ in range(80):\n    {one}")
    slow = "{algorithm: ./best-of, nodes: 3, network: {delay: 200ms}, params: {retry: 1s}, "
    write(".", {"slow.yaml": slow + "workload: {clients: 1, requests: 1, reads: 1}}"})
    edit(lab / "lab.py", "settle_s=5.0", "settle_s=1.0, grace_s=0.1")
    assert partita_json("run", "slow.yaml")["properties"]["liveness"] == "kept"


def test_a_changed_proto_is_compiled_again(lab):
    partita("check", lab, *QUICK)
    edit(lab / "best_of.proto", "message BestRequest {}", "message BestRequest { uint64 id = 1 }")
    assert "best_of.proto:27: " in partita("check", lab, status=2).text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("def no_lost_score(history):", "def no_lost_score(history)", "lab.py:"),
        ("import best_of_pb2", "import best_of", "`import vote_pb2`"),
        ("ALGORITHM =", "LAB =", "must define `ALGORITHM"),
        ('name="best-of"', 'name="raft"', "Partita has a lab named raft"),
        ('"restart", ', '"restarts", ', "not 'restarts'"),
        (", majority_answers())", ")", "needs a liveness property"),
        ("HERE = ", "from . import reference\nHERE = ", "students get all that a lab imports"),
        ('HERE / "reference.py"', "HERE", "students get all that a lab imports"),
        ("class Players", 'open(HERE / "handout.md")\nclass Players', "Make it a module"),
        ("    reads: ", "    writers: list[kit.NodeId] = []\n    reads: ", "as `NodeIds`"),
        ("    reads: ", "    writer: kit.NodeId = 1\n    reads: ", "cannot name a node by default"),
        ("0.7)] = 0.5", "0.7)] | None = 0.5", "`Varies` outermost"),
        ("pb.BestRequest()", "pb.BestRequest(), 0", "has no node 0"),
        ("handout.md", "rules.md", "rules.md, which is missing"),
        ("workload=Players", "workload=Params", "subclass of Workload"),
        ("call.request.points for", "call.request.score for", "the lab raised AttributeError"),
        ('history.calls("Submit")', 'history.calls("Sumbit")', "Submit"),
        ('request("Best"', 'request("Bets"', "Best"),
        ("pb.BestRequest()", "pb.Score()", "takes a BestRequest"),
        ("Varies(0.5, 0.3, 0.7)", "Varies(0.5, 3)", "reads"),
        (
            "            return Finding(f",
            "            yield Finding(f",
            "Finding, NotJudged or None",
        ),
        ("session.choices.between(1, 999)", "1 // 0", "the lab raised ZeroDivisionError"),
    ],
)
def test_a_mistake_in_the_lab_is_not_blamed_on_the_solution(lab, old, new, said):
    edit(lab / "lab.py", "from pathlib", "from partita import kit\nfrom pathlib")
    edit(lab / "lab.py", old, new)
    assert said in partita("check", lab, *QUICK, status=2).text


def test_it_is_swept_and_stands_as_a_cluster(lab, cluster_name):
    partita("sweep", lab, "--vary", "nodes=3,5", "--out", "sweep")
    partita("up", lab, "--nodes", 3, "--backend", "process")
    for _ in range(2):
        assert partita_json("load", "--duration", "1s")["properties"]["no-lost-score"] == "kept"


@pytest.fixture
def assignment(lab):
    """An assignment whose exam makes few runs."""
    runs = "dict.fromkeys(STAGES, 10)"
    edit(lab / "lab.py", "nodes=(3, 5)", f"nodes=(3, 5), runs={runs}")
    stages = "calm reordered stalled lossy crashes restarts partitions failovers comebacks"
    edit(lab / "lab.py", "HERE = ", f"STAGES = {stages.split()}\nHERE = ")
    write(".", {"course/lab1.yaml": ASSIGNMENT})
    return "course/lab1.yaml"


@pytest.mark.docker
def test_it_is_graded_in_the_sandbox(lab, assignment):
    write("class", {"right/solution.py": reference(lab), "lazy/solution.py": lazy(lab)})
    partita("grade", assignment, "class", "--out", "out")
    assert scores() == {"right": ("10", "graded"), "lazy": ("0", "graded")}


@pytest.mark.docker
@pytest.mark.soak
def test_it_is_graded_on_gradescope(lab, assignment):
    partita("export", "gradescope", assignment)
    bundle = zipfile.ZipFile("autograder.zip")
    of_lab = [Path(name).name for name in bundle.namelist() if "/partita_lab_" in name]
    assert sorted(of_lab) == ["__init__.py", "lab.py"]
    assert on_gradescope(bundle, {"solution.py": reference(lab)})["score"] == 10
