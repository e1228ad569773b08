"""`partita grade` from end to end. Only test_sandbox.py is about where the code runs."""

import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from partita.grading.examiner import Examiner, ExamService
from partita.grading.isolation import TRUSTED
from partita.grading.store import GradeStore
from tests.grading.classroom import (
    LCR,
    OTHER,
    RIGHT,
    STARTER,
    WRONG,
    as_submitted,
    assignment,
    grades,
    record,
    scores,
    table,
    when_elected,
    write,
    zip_of,
)
from tests.known_solutions import mutant
from tests.support import eventually, partita, partita_json, solution

GRADE = ("grade", "lab.yaml", "class", "--out", "out", "--trust", "--jobs", 1)
STAGED = LCR.replace("points: 10", "points: 10, stages: {calm: 2, reordered: 5}")
MARKUP = "<script>alert(1)</script>"


def test_a_canvas_class_with_a_roster_a_dispute_and_a_late_download():
    resends = as_submitted(mutant("lcr/resends_after_a_minute").read())
    late = {f"παπάς_LATE_12_902_{name}": data for name, data in resends.items()}
    sent = {
        "doeada_11_901_lab.zip": zip_of(
            {"lab/Solution.py": "\ufeff" + RIGHT.replace("\n", "\r\n")}
        ),
        **late,
        "=cmd_13_903_solution-1.py": when_elected(f"raise ValueError({MARKUP!r})"),
        "starter_14_904_solution.py": STARTER,
        "two_15_905_solution.py": WRONG,
        "two_15_906_solution-2.py": OTHER,
        "slip_16_907_a.zip": zip_of({"../../../../slipped.py": ""}),
    }
    roster = "student,id,group\nAda Doe,11,a\nBo Ng,17,a\n<b>Cy,18,\n"
    write(".", {"lab.yaml": STAGED, "class": zip_of(sent), "roster.csv": roster})
    done = partita(*GRADE, "--roster", "roster.csv")
    assert "[1/4]" in done.stderr and " left" in done.stderr
    expected = {
        "Ada Doe": ("10", "graded"),
        "Bo Ng": ("10", "graded"),
        "παπάς": ("7", "graded"),
        "'=cmd": ("0", "graded"),
        "starter": ("0", "graded"),
        "two": ("", "ambiguous"),
        "slip": ("", "refused"),
        "<b>Cy": ("0", "missing"),
    }
    assert scores() == expected
    rows = grades()
    assert [name for name in rows if rows[name]["late"] == "yes"] == ["παπάς"]
    assert "copy of the reference" in rows["Ada Doe"]["flags"]
    assert "solution-2.py or solution.py" in rows["two"]["note"]
    assert not list(Path().rglob("slipped.py"))
    assert Path("out/submissions/doeada_11/lab_zip/lab/Solution.py").is_file()

    canvas = {row["ID"]: row for row in table("out/canvas.csv")}
    assert canvas["12"] == {"Student": "παπάς", "ID": "12", "Section": "", "Lab 1": "7"}
    assert ("15" in canvas, canvas["13"]["Student"]) == (False, "'=cmd")
    names = zipfile.ZipFile("out/feedback-canvas.zip").namelist()
    assert {"doeada_11_901_lab.zip", "παπάς_LATE_12_902_feedback.html"} < set(names)
    pages = "".join(page.read_text(encoding="utf-8") for page in Path("out").rglob("*.html"))
    assert "&lt;script&gt;" in pages and "<script" not in pages and "<b>" not in pages
    assert "message-cost" in Path("out/summary.html").read_text(encoding="utf-8")
    replayed = partita_json(
        "replay", "out/feedback/παπάς_12/lcr.counterexample.json", "--trust", status=1
    )
    assert replayed["reproduced"]
    kept = record("παπάς_12")
    assert (len(kept["sha256"]), kept["parts"][0]["seeds"]) == (64, [0])
    assert {"partita", "python"} < kept["versions"].keys()
    default = partita_json("check", "lcr", "--jobs", 1)["stages"]
    searched = record("doeada_11")["parts"][0]["marks"]
    assert [mark["runs"] for mark in searched[:3]] == [stage["runs"] for stage in default]

    write(".", {"out/overrides.csv": "student,score,reason,file\n16,9,Seen\n15,,,solution.py\n"})
    assert partita_json(*GRADE, "--only", "starter")["examined"] == ["starter"]
    expected["slip"] = ("9", "overridden")
    assert scores() == expected
    expected["two"] = ("0", "graded")

    write(".", {"class": zip_of({"cy_LATE_18_908_solution.py": STARTER})})
    write(".", {"lab.yaml": STAGED.replace("calm: 2", "calm: 1")})
    assert partita_json(*GRADE)["examined"] == ["two"]
    assert scores() == expected | {"<b>Cy": ("0", "graded"), "παπάς": ("6", "graded")}

    write(".", {"class": zip_of({"παπάς_LATE_12_909_report.pdf": ""})})
    partita(*GRADE)
    assert "replaces a submission that scored 6" in grades()["παπάς"]["flags"]


@pytest.mark.quick
def test_a_moodle_class_gets_its_worksheet_and_feedback_back():
    sheet = "\ufeffID,Name,Status,Bewertung,Bestwertung\nTeilnehmer/in21,Zoë Ng,,,20.00\n"
    folder = "Zoë Ng_21_assignsubmission_file"
    files = {"lab.yaml": LCR, "class": zip_of({f"{folder}/solution.py": WRONG}), "w.csv": sheet}
    write(".", files)
    partita(*GRADE, "--worksheet", "w.csv")
    assert Path("out/moodle.csv").read_bytes().decode() == sheet.replace(",,20", ",0.00,20")
    assert zipfile.ZipFile("out/feedback-moodle.zip").namelist() == [
        f"{folder}_/feedback.html",
        f"{folder}_/lcr.counterexample.json",
    ]


def test_after_kill_9_it_goes_on_and_then_grades_only_what_changed():
    names = ["ada", "bo", "cy"]
    write(".", {"lab.yaml": LCR, **{f"class/{n}/solution.py": f"{STARTER}# {n}" for n in names}})
    command = [sys.executable, "-m", "partita", *map(str, GRADE)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as grader:
        next(line for line in grader.stderr if line.startswith("[1/3] ada"))
        grader.send_signal(signal.SIGSTOP)
        assert "at work" in partita(*GRADE, status=2).text
        grader.kill()
    assert len(list(Path("out/records").iterdir())) == len(names)
    assert "ada" not in partita_json(*GRADE)["examined"]
    assert scores() == dict.fromkeys(names, ("0", "graded"))
    write("class", {"bo/solution.py": WRONG, "cy/report.pdf": ""})
    assert partita_json(*GRADE)["examined"] == ["bo"]


def test_private_seeds_and_scenarios_count_and_stay_private():
    private = "private: {seeds: [471147], scenarios: [{nodes: [31337, 2]}]}"
    tells = when_elected("assert self.id != 30000 + 1337, f'{self.id}'")
    text = LCR.replace("points: 10", f"points: 10, stages: {{stalled: 4}}, {private}")
    write(".", {"lab.yaml": text, "class/ada/solution.py": tells})
    partita(*GRADE)
    assert scores() == {"ada": ("4", "graded")}
    (part,) = record("ada")["parts"]
    assert (part["seeds"], part["marks"][0]["runs"]) == ([0, 471147], 400)
    assert "31337" in part["flaw"]["message"]
    assert "31337" in Path("out/private/ada/lcr.counterexample.json").read_text()
    (page,) = Path("out/feedback/ada").iterdir()
    said = page.read_text(encoding="utf-8")
    assert "exception: a private scenario" in said
    assert "31337" not in said and "471147" not in said


def test_a_scenario_whose_fault_never_fires_grades_nobody():
    fault = "{after: {node: 1, sends: Elected, count: 9}, pause: 1, for: 1s}"
    text = LCR.replace("points: 10", f"points: 10, scenarios: {{faults: [{fault}]}}")
    write(".", {"lab.yaml": text, "class/ada/solution.py": RIGHT})
    assert "never took effect" in partita(*GRADE, status=2).text
    assert not Path("out/grades.csv").exists()


def test_a_node_that_the_simulator_cannot_run_is_judged_on_real_nodes():
    threaded = when_elected("import threading; threading.Thread(target=int).start(); 1 / 0")
    write(".", {"lab.yaml": LCR, "class/ada/solution.py": threaded})
    partita(*GRADE)
    assert "ZeroDivisionError" in record("ada")["parts"][0]["flaw"]["message"]


def test_running_out_of_time_is_no_zero():
    slow = when_elected("sum(range(10**7))")
    write(".", {"lab.yaml": LCR + "time_limit: 1s", "class/ada/solution.py": slow})
    assert "time_limit" in partita(*GRADE, status=3).stdout
    assert scores() == {"ada": ("", "review")}
    assert not Path("out/results").exists()


@pytest.mark.parametrize(("failures", "verdict"), [(1, "load-error"), (3, None)])
def test_a_fault_of_the_testbed_is_tried_again(failures, verdict, monkeypatch):
    count = "open('tries', 'a').write('x'); import os"
    dies = f"{count}; os.path.getsize('tries') > {failures} or os._exit(1); {ExamService.source()}"
    monkeypatch.setattr(ExamService, "source", lambda: dies)
    plan = assignment()
    exam = Examiner(plan, TRUSTED).examine(plan.parts[0], solution("oops("))
    assert (exam.flaw and exam.flaw.property, bool(exam.trouble)) == (verdict, not verdict)
    assert len(Path("tries").read_text()) == min(failures + 1, 3)


def test_without_docker_nothing_runs_unless_it_is_trusted():
    write(".", {"lab.yaml": LCR, "class/ada/solution.py": f"open('ran', 'w')\n{STARTER}"})
    env = os.environ | {"DOCKER_HOST": f"unix://{Path('no.sock').resolve()}"}
    assert "--trust" in partita(*GRADE[:5], status=3, env=env).stderr
    assert not Path("ran").exists()
    partita(*GRADE, env=env)
    eventually(Path("ran").exists, True)


@pytest.mark.parametrize(("out", "words"), [("class/out", "overlap"), ("mine", "in the way")])
def test_it_writes_over_nothing_of_the_users(out, words):
    write(".", {"lab.yaml": LCR, "class/ada/solution.py": RIGHT, "mine/grades.csv": "mine"})
    assert words in partita(*GRADE[:4], out, "--trust", status=2).stderr
    assert Path("mine/grades.csv").read_text() == "mine"


def test_grades_in_format_1_still_open():
    shutil.copytree(Path(__file__).parent / "format-1", "out")
    store = GradeStore(Path("out"))
    (kept,) = store.records()
    assert (kept.student.name, kept.score, kept.status) == ("ada", 7, "graded")
    assert store.result(kept.parts[0].result).exam.flaw.property == "message-cost"
