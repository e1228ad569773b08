"""Whose score reaches the gradebook, and for which assignment. The exams are faked."""

import json
import os
import shutil
import time
import zipfile
from pathlib import Path

import pytest

from partita.grading import grader
from partita.grading.assignment import read_assignment
from partita.grading.examiner import Examiner
from partita.grading.marks import Exam, Flaw, Step
from partita.grading.titles import compare_titles
from partita.model.errors import InputError
from tests.grading.classroom import LCR, grades, scores, table, write

NODE = "from partita import Node\nimport partita.v1.election.lcr_pb2\nclass Ring(Node): ...\n"
GOOD, BAD = f"{NODE}# good", f"{NODE}# bad"
TEN, ZERO = ("10", "graded"), ("0", "graded")
MISSING, UNSURE = ("0", "missing"), ("", "ambiguous")
DAY_S = 86_400


@pytest.fixture(autouse=True)
def _fake_exams(monkeypatch):
    def examine(self, part, solution, *more, **options):
        if part.algorithm == "lcr" and b"# good" in solution.files[solution.main]:
            return Exam((Step("calm", "pass", 1),))
        return Exam((Step("calm", "fail", 1),), Flaw("agreement", "two leaders"))

    monkeypatch.setattr(Examiner, "examine", examine)
    write(".", {"lab.yaml": LCR})


def zipped(name, files, day=0):
    """Writes a zip whose files are dated on this day of a month, or not at all."""
    date = (2026, 3, day, 12, 0, 0) if day else (1980, 1, 1, 0, 0, 0)
    with zipfile.ZipFile(name, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path, date), text)
    return name


def folders(name, days_ago=0, **solutions):
    folder = write(name, {f"{student}/solution.py": text for student, text in solutions.items()})
    for path in folder.rglob("*.py"):
        os.utime(path, (date := time.time() - days_ago * DAY_S, date))
    return name


def grade(download, roster=None, worksheet=None, lab="lab.yaml", **options):
    if isinstance(download, dict):
        download = zipped("download.zip", download)
    for name, text in {"roster": roster, "worksheet": worksheet}.items():
        if text:
            options[name] = write(".", {f"{name}.csv": text}) / f"{name}.csv"
    plan = read_assignment(Path(lab))
    request = grader.Request(plan, Path(lab), Path(download), Path("out"), 1, True, **options)
    return grader.grade(request, lambda text: None, lambda *progress: None)


def canvas():
    return {row["ID"]: list(row.values())[3] for row in table("out/canvas.csv")}


def moodle():
    return {row["Full name"]: row["Grade"] for row in table("out/moodle.csv")}


def feedback_folders():
    if not Path("out/feedback-moodle.zip").exists():
        return set()
    with zipfile.ZipFile("out/feedback-moodle.zip") as archive:
        return {name.partition("_assign")[0] for name in archive.namelist()}


def on_moodle(**solutions):
    return {f"{name}_assignsubmission_file/solution.py": text for name, text in solutions.items()}


def worksheet_of(*rows):
    """Each row is `id,name,status,group,grade`."""
    lines = [f"Participant {row},10.00\n" for row in rows]
    return "".join(["Identifier,Full name,Status,Group,Grade,Maximum Grade\n", *lines])


def snapshot():
    return {
        p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in Path("out").rglob("*")
    }


def as_the_release_wrote_it():
    for path in Path("out/.partita-grades").glob("*.json"):
        path.unlink()
    Path("out/inputs/gradebook.csv").unlink(missing_ok=True)
    for path in Path("out/records").iterdir():
        data = json.loads(path.read_bytes())
        for key in ("sender", "history", "newer_than_worksheet", "doubt", "withheld"):
            del data[key]
        for key in ("for_group", "canvas_id", "participant", "doubt"):
            del data["student"][key]
        data["student"]["late"] = bool(data["student"]["late"])
        path.write_text(json.dumps(data))


FIRST = {"ada_1_901_solution.py": GOOD, "bo_2_902_solution.py": BAD}
SECOND = {"ada_1_951_solution.py": BAD, "bo_2_952_solution.py": GOOD}


@pytest.mark.parametrize(
    ("file", "old", "new", "download"),
    [
        ("lab2.yaml", "Lab 1", "Lab 2", FIRST),
        ("lab.yaml", "Lab 1", "Lab 2", FIRST),
        ("lab.yaml", "Lab 1", "Lab II", FIRST),
        ("lab.yaml", "Lab 1", "Lab 1b", SECOND),
        ("lab.yaml", "Lab 1", "Resit", SECOND),
        ("lab2.yaml", "Lab 1", "Homework 1", FIRST),
        ("lab.yaml", "lcr", "bully", SECOND),
        ("lab.yaml", "lcr", "bully", FIRST),
        ("lab2.yaml", "10", "20", SECOND),
    ],
)
def test_another_assignment_is_refused_and_touches_nothing(file, old, new, download):
    grade(FIRST)
    write(".", {file: LCR.replace(old, new)})
    before = snapshot()
    with pytest.raises(InputError, match="holds the grades of Lab 1"):
        grade(download, "student\nada", lab=file)
    assert snapshot() == before
    grade(download, lab=file, same_assignment=True)
    grade(download, lab=file)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("text", "download"),
    [
        (LCR.replace("10", "20"), SECOND),
        (LCR.replace("Lab 1", "lab1"), SECOND),
        (LCR.replace("Lab 1", "Lba 1"), {"cy_3_903_solution.py": GOOD}),
        (LCR.replace("Lab 1", "Lab 1, election on a ring"), FIRST),
        (LCR + "  - {algorithm: bully, points: 5}", SECOND),
    ],
)
def test_the_same_assignment_may_be_edited_and_moved(text, download, released):
    grade(FIRST)
    if released:
        as_the_release_wrote_it()
    Path("lab.yaml").unlink()
    write(".", {"moved/new.yaml": text, "out/overrides.csv": "student,score,reason\nbo,3,x"})
    grade(download, lab="moved/new.yaml")
    assert scores()["bo"] == ("3", "overridden")


@pytest.mark.parametrize(("old", "new"), [("Lab 1", "Lab 2"), ("lcr", "bully"), ("Lab 1", "Resit")])
def test_a_folder_of_the_release_belongs_to_its_assignment_too(old, new):
    grade(FIRST)
    as_the_release_wrote_it()
    write(".", {"lab.yaml": LCR.replace(old, new)})
    with pytest.raises(InputError, match=r"holds the grades of Lab 1 \(lcr\)"):
        grade(SECOND)


def test_a_wrong_algorithm_may_be_corrected():
    write(".", {"lab.yaml": LCR.replace("lcr", "bully")})
    grade({"ada_1_901_ring.py": GOOD})
    write(".", {"lab.yaml": LCR})
    grade({"ada_1_901_ring.py": GOOD})
    assert canvas() == {"1": "10"}


def test_groups_share_and_placeholders_do_not():
    roster = (
        "student,id,Groups\nada,1,N/A\nbo,2,n/a\ncy,3,Team 1\ndi,4,team1\neve,5,0\nfay,6,0\ngus,7,1"
    )
    grade(folders("class", ada=GOOD, cy=GOOD, eve=GOOD), roster)
    assert scores() == {
        "ada": TEN,
        "bo": MISSING,
        "cy": TEN,
        "di": TEN,
        "eve": TEN,
        "fay": UNSURE,
        "gus": UNSURE,
    }
    assert canvas() == {"1": "10", "2": "0", "3": "10", "4": "10", "5": "10"}


def test_of_several_groups_in_a_cell_the_one_that_submitted_is_the_team():
    roster = 'student,Groups\nada,"Red, Monday"\nbo,"Friday, Red"\ncy,"Blue, Monday"'
    grade(folders("class", red=GOOD), roster)
    assert scores() == {"red": TEN, "ada": TEN, "bo": TEN, "cy": MISSING}


GRADEBOOK = """Student,ID,SIS Login ID,Section,Lab 10 (7),Lab 1 (8){group}
    Points Possible,,,,5,10
"Doe, Ada",1,ada,A,1,{ada}
"Ng, Bo",2,bo,A,1,{bo}
"Roe, Cy",3,cy,A,1,{cy}
"Student, Test",99,x,A,,
"""


def gradebook(**cells):
    return GRADEBOOK.format(**{"group": "", "ada": "", "bo": "", "cy": ""} | cells)


@pytest.mark.parametrize("name", ["team2", "rockets", "doeandng"])
def test_a_canvas_group_whose_members_are_unknown_costs_nobody_a_zero(name):
    graded = grade({f"{name}_1_901_solution.py": GOOD}, gradebook())
    assert scores() == {"Doe, Ada": TEN, "Ng, Bo": UNSURE, "Roe, Cy": UNSURE}
    assert canvas() == {"1": "10"}
    assert "leaves out 2 students" in graded.remarks[1]
    assert "leaves out 2 students" in Path("out/summary.html").read_text(encoding="utf-8")


def test_a_canvas_group_resubmits_under_another_members_id():
    roster = gradebook(group=",Group", ada=",Team 2", bo=",Team 2", cy=",Team 3")
    for download in (
        {"team2_1_901_a.py": BAD},
        {"team2_2_950_a.py": GOOD},
        {"team2_1_901_a.py": BAD},
    ):
        grade(download, roster)
    assert canvas() == {"1": "10", "2": "10", "3": "0"}


def test_canvas_keeps_its_column_and_the_grades_that_partita_did_not_write():
    sent = {"doeada_1_901_solution.py": GOOD, "ngbo_2_902_solution.py": GOOD}
    grade(sent, gradebook(bo="8.00", cy="EX"))
    assert table("out/canvas.csv") == [
        {"Student": "Doe, Ada", "ID": "1", "Section": "", "Lab 1 (8)": "10"}
    ]
    assert "has the grade 8.00" in grades()["Ng, Bo"]["flags"]
    assert "excused" in grades()["Roe, Cy"]["flags"]
    grade(sent, "student,id,group\nAda Doe,1,\nBo Ng,2,\nCy Roe,3,")
    assert canvas() == {"1": "10"}

    write(".", {"out/overrides.csv": "student,score,reason\n2,9,x\n3,9,x"})
    for _ in range(2):
        grade(sent)
        assert canvas() == {"1": "10", "2": "9"}
    grade(sent, gradebook(bo="9.50", cy="EX"))
    assert canvas() == {"1": "10"}


@pytest.mark.parametrize("released", [False, True])
def test_a_grade_that_partita_wrote_is_replaced(released):
    grade({"doeada_1_901_solution.py": BAD}, gradebook())
    if released:
        as_the_release_wrote_it()
    late = {"doeada_1_911_solution.py": GOOD, "ngbo_LATE_2_912_solution.py": GOOD}
    grade(late, gradebook(ada="0.00", bo="0.00", cy="0.00"))
    assert canvas() == {"1": "10", "2": "10", "3": "0"}


@pytest.mark.parametrize(
    ("other", "own", "expected"),
    [("Lab 1 (7)", "Lab 1 (8)", {}), ("Quiz (7)", "Lab 1: rings (8)", {"1": "10", "2": "0"})],
)
def test_a_column_that_is_not_certain(other, own, expected):
    roster = gradebook(cy="EX").replace("Lab 1 (8)", own).replace("Lab 10 (7)", other)
    grade({"doeada_1_901_solution.py": GOOD}, roster)
    assert canvas() == expected


def test_no_zero_is_exported_while_work_is_unmatched():
    roster = "Name,Surname,ID\nAda,Doe,1\nBo,Ng,2\n"
    grade(folders("class", **{"Ada Doe": GOOD}), roster)
    assert canvas() == {"1": "10", "2": "0"}
    write("class", {"notes/readme.txt": ""})
    grade("class")
    assert canvas() == {"1": "10", "2": "0"}
    grade(folders("class", xx_coder=GOOD))
    assert (canvas(), scores()["Bo Ng"]) == ({"1": "10"}, UNSURE)
    grade("class", "Name,Surname,ID,Username\nAda,Doe,1,\nBo,Ng,2,xx_coder\n")
    assert canvas() == {"1": "10", "2": "10"}


@pytest.mark.parametrize("second", ["Doe, Ada", "Ada Doe (2)", "ada doe_final"])
def test_two_folders_for_one_student_export_neither(second):
    grade(
        folders("class", **{"Ada Doe": BAD, second: GOOD, "Bo": GOOD}), "name,id\nAda Doe,1\nBo,2"
    )
    assert canvas() == {"2": "10"}


def test_a_canvas_student_who_is_not_on_the_roster_is_nobody_else():
    grade({"doeada_1_901_a.py": GOOD, "poedi_4_902_a.py": GOOD}, gradebook())
    assert canvas() == {"1": "10", "2": "0", "3": "0", "4": "10"}


def test_another_first_name_on_canvas_is_no_group():
    grade({"ngrobert_2_901_a.py": GOOD}, "student,id\nAda Doe,1\nBob Ng,2")
    assert canvas() == {"1": "0", "2": "10"}


def test_a_student_number_is_no_moodle_participant():
    sheet = worksheet_of("7,Ada,,,", "8,Cy,,,")
    grade(on_moodle(Ada_7=GOOD), "student,id\nAda,1\nBo,8", sheet)
    assert moodle() == {"Ada": "10.00", "Cy": ""}


def test_ids_of_another_system_never_reach_canvas():
    grade({"doeada_2_901_a.py": GOOD}, "student,id\nAda Doe,1\nBo Ng,2\nCy Roe,3")
    assert canvas() == {"2": "10"}


def test_anonymous_work_is_replaced_once_it_has_names():
    grade({"anon_x7Yq1_901_solution.py": GOOD}, gradebook())
    assert not Path("out/canvas.csv").exists()
    grade({"doeada_1_901_solution.py": GOOD})
    assert canvas() == {"1": "10", "2": "0", "3": "0"}


def test_moodle_teams_get_their_own_grades_and_feedback():
    sheet = worksheet_of(
        *("7,Ada,,Red,", "8,Bo,,Red,", "9,Cy,,Blue,", "10,Di,,Default group,", "11,Eve,,Green,")
    )
    sent = on_moodle(Red_3=GOOD, Blue_8=BAD, **{"Default group": GOOD})
    graded = grade(sent, "student\nAda\nBo\nCy\nDi\nEve", sheet)
    assert moodle() == {"Ada": "10.00", "Bo": "10.00", "Cy": "0.00", "Di": "10.00", "Eve": "0.00"}
    assert feedback_folders() == {"Red_3"}
    assert "leaves out Blue_8, Default group" in graded.remarks[-1]
    assert not any(record.flags for record in graded.records)


def test_a_moodle_team_that_the_worksheet_lacks_is_not_the_participant_with_its_id():
    grade(on_moodle(Rockets_8=GOOD), worksheet=worksheet_of("7,Ada,,,", "8,Bo,,,"))
    assert (moodle(), feedback_folders()) == ({"Ada": "", "Bo": ""}, set())


def test_the_worksheet_of_another_assignment_is_not_filled():
    sheet = worksheet_of("17,Ada,,,", "18,Bo,,,")
    graded = grade(on_moodle(Ada_7=GOOD), "student\nAda\nBo", sheet)
    assert moodle() == {"Ada": "", "Bo": ""}
    assert "another assignment" in graded.remarks[0]


def test_moodle_keeps_a_grade_that_was_entered_by_hand():
    sheet = worksheet_of("7,Ada,,,", "8,Bo,,,4.00", "9,Cy,,,6.00", "10,Ada,,,")
    grade(on_moodle(Ada_7=GOOD, Bo_8=GOOD), "student\nBo\nCy", sheet)
    assert [row["Grade"] for row in table("out/moodle.csv")] == ["10.00", "4.00", "6.00", ""]


def test_blind_marking_on_moodle_goes_by_id():
    sheet = "Identifier,Status,Grade,Maximum Grade\nParticipant 7,Submitted,,10\n"
    grade(on_moodle(Participant_7=GOOD), worksheet=sheet)
    assert table("out/moodle.csv")[0]["Grade"] == "10.00"


def test_lateness_is_empty_unless_something_says():
    def lateness():
        return [row["late"] for row in grades().values()]

    sheet = worksheet_of(
        "7,Ada,Submitted for grading - 2 hours late,,",
        "8,Bo,Submitted for grading,,",
        "9,Cy,Remis pour évaluation - 2 heures en retard,,",
    )
    grade(on_moodle(Ada_7=GOOD, Bo_8=BAD, Cy_9=GOOD), worksheet=sheet)
    assert lateness() == ["yes", "no", ""]
    grade(on_moodle(Ada_7=GOOD, Bo_8=GOOD, Cy_9=GOOD))
    assert lateness() == ["yes", "", ""]


def downloads(platform):
    """Returns the main download, and a later one in which Ada has mended her solution."""
    if platform == "canvas":
        main = {"Ada_7_901_solution.py": BAD, "Bo_8_902_solution.py": GOOD}
        return zipped("main.zip", main), zipped("new.zip", {"Ada_LATE_7_950_solution-1.py": GOOD})
    if platform == "moodle":
        main = on_moodle(Ada_7=BAD, Bo_8=GOOD)
        return zipped("main.zip", main, 1), zipped("new.zip", on_moodle(Ada_7=GOOD), 2)
    if platform == "undated":
        main = {"Ada/solution.py": BAD, "Bo/solution.py": GOOD}
        return zipped("main.zip", main), zipped("new.zip", {"late/Ada/solution.py": GOOD})
    return folders("main", 2, Ada=BAD, Bo=GOOD), folders("new", 1, ada=GOOD)


@pytest.mark.parametrize("platform", ["canvas", "moodle", "undated", "folders"])
def test_the_main_download_again_undoes_no_resubmission(platform):
    main, new = downloads(platform)
    for download, only in ((main, ()), (new, ()), (main, ()), (main, ("ada",))):
        graded = grade(download, only=only)
    assert [(each.score, each.flags) for each in graded.records] == [(10, []), (10, [])]


@pytest.mark.parametrize("platform", ["canvas", "moodle"])
def test_a_platform_says_which_is_newer_whatever_is_graded_first(platform):
    for download in reversed(downloads(platform)):
        graded = grade(download)
    assert [(each.score, each.flags) for each in graded.records] == [(10, []), (10, [])]


@pytest.mark.parametrize("platform", ["canvas", "moodle", "undated", "folders"])
def test_nor_does_it_in_a_folder_of_the_release(platform):
    main, new = downloads(platform)
    grade(main)
    grade(new)
    as_the_release_wrote_it()
    grade(new)
    assert [each.score for each in grade(main).records] == [10, 10]


def test_a_late_student_replaces_nobody_with_a_similar_name():
    grade(folders("main", **{"Lin Wei": GOOD, "Li Na": GOOD}))
    grade(folders("new", **{"Wei Lin": BAD, "Lina": BAD}))
    assert scores() == {"Lin Wei": TEN, "Li Na": TEN, "Wei Lin": ZERO, "Lina": ZERO}


def test_a_fresh_copy_of_the_main_folder_is_still_the_old_one():
    main, new = downloads("folders")
    grade(main)
    grade(new)
    shutil.copytree(main, "copy", copy_function=shutil.copy)
    assert [(each.score, each.flags) for each in grade("copy").records] == [(10, []), (10, [])]


def test_when_the_order_is_in_doubt_the_instructor_chooses():
    main, new = downloads("folders")
    grade(new, "student,id\nAda,1\nBo,2")
    grade(main)
    assert (scores()["ada"], canvas()) == (TEN, {"2": "10"})
    assert "could be newer" in grades()["ada"]["flags"]
    grade(new, only=["ada"])
    grade(main)
    assert canvas() == {"1": "10", "2": "10"}


def test_one_student_twice_in_one_download_is_in_doubt():
    grade({"ada/solution.py": BAD, "late/ada/solution.py": GOOD}, "student,id\nada,1")
    assert canvas() == {}


def test_a_folder_that_is_edited_in_place_is_graded_as_it_is():
    for days_ago, text, expected in ((3, GOOD, TEN), (2, BAD, ZERO), (1, GOOD, TEN)):
        grade(folders("class", days_ago, ada=text))
        assert scores() == {"ada": expected}


def test_a_repacked_submission_and_work_sent_by_hand_outlive_the_download():
    main = {"doeada_1_901_a.zip": "damaged", "ngbo_2_902_solution.py": BAD}
    grade(main)
    grade({"doeada_1_901_solution.py": GOOD})
    grade(folders("by-hand", **{"Bo Ng": GOOD}))
    grade(main)
    assert canvas() == {"1": "10", "2": "10"}


def class_of(*groups):
    """Returns a roster of s1, s2 and so on, each with `group` or `group,section`."""
    rows = [f"s{id},{id},{group}" for id, group in enumerate(groups, 1)]
    return "\n".join(["student,id,group,section", *rows])


@pytest.mark.parametrize("cell", ["no partner", "none yet", "N/A (solo)", "on my own", "NoTeam"])
def test_a_phrase_for_working_alone_shares_nothing(cell):
    grade(folders("class", s1=GOOD), class_of(cell, cell))
    assert canvas() == {"1": "10", "2": "0"}


@pytest.mark.parametrize(
    "groups",
    [
        ["Team TBD", "Team TBD"],
        ["ask me", "ask me", "Team 1", "Team 2"],
        ["Monday"] * 9,
        ["T1,A", "T1,A", "T1,B", "T1,B"],
    ],
)
def test_a_name_that_may_be_no_team_shares_only_work_that_is_sent_under_it(groups):
    grade(folders("class", s1=GOOD), class_of(*groups))
    assert (scores()["s2"], "2" in canvas()) == (UNSURE, False)
    shutil.rmtree("out")
    grade(folders("named", **{groups[0].partition(",")[0]: GOOD}), class_of(*groups))
    assert canvas()["2"] == "10"


@pytest.mark.parametrize(
    "groups",
    [
        ["No Sleep", "No Sleep", "Nano", "Team 1"],
        ["Rockets", "Rockets", "404 Not Found", "Team Awesome"],
        ["Monday"] * 8,
        ["1,A", "1,A", "1,B", "1,B", "2,A", "2,B"],
    ],
)
def test_an_ordinary_team_shares_a_members_work(groups):
    grade(folders("class", s1=GOOD), class_of(*groups))
    assert canvas()["2"] == "10"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Lab 1", "lab 01", "same"),
        ("Lab 1", "CS 425 Lab 1", "reworded"),
        ("Lab 1", "Lab 2, part 1", "renumbered"),
        ("Lab 1", "Homework 2", "renumbered"),
        ("Lab 1.1", "Lab 11", "renumbered"),
        ("CS 4 Lab 1", "CS 4 Lab 4", "renumbered"),
    ],
)
def test_titles(first, second, expected):
    assert compare_titles(first, second) == compare_titles(second, first) == expected


def test_a_copy_of_the_file_with_other_students_is_another_assignment():
    grade(FIRST)
    write(".", {"next/lab.yaml": LCR})
    with pytest.raises(InputError, match="holds the grades"):
        grade({"cy_3_903_a.py": GOOD, "di_4_904_a.py": GOOD}, lab="next/lab.yaml")
    grade({"cy_3_903_a.py": GOOD}, lab="next/lab.yaml")
    assert canvas() == {"1": "10", "2": "0", "3": "10"}


def test_canvas_says_by_the_columns_id_whether_the_assignment_is_the_same():
    grade({"doeada_1_901_a.py": GOOD}, gradebook())
    late = {"ngbo_2_902_a.py": GOOD}
    with pytest.raises(InputError, match=r"8 on Canvas.*9 on Canvas"):
        grade(late, gradebook().replace("(8)", "(9)"))
    write(".", {"lab.yaml": LCR.replace("Lab 1", "Rings")})
    grade(late, gradebook().replace("Lab 1 (8)", "Rings (8)"))
    assert canvas() == {"1": "10", "2": "10", "3": "0"}


def test_moodle_says_by_the_students_ids_that_the_assignment_is_another():
    grade(on_moodle(Ada_7=GOOD, Bo_8=BAD))
    with pytest.raises(InputError, match="holds the grades"):
        grade(on_moodle(Ada_17=BAD, Bo_18=GOOD))
    assert len(grade(on_moodle(Ada_9=BAD)).records) == 3


def test_work_that_moodle_has_and_the_download_lacks_gets_no_zero():
    sent = "Submitted for grading"
    sheet = worksheet_of(f"7,Ada,{sent},,", f"8,Bo,{sent},,", "9,Cy,,,", f"10,Di,{sent},,")
    graded = grade(on_moodle(Ada_7=GOOD), "student\nAda\nBo\nCy", sheet)
    assert moodle() == {"Ada": "10.00", "Bo": "", "Cy": "0.00", "Di": ""}
    assert "The worksheet shows work that no download has, of Di." in graded.remarks


def test_work_that_follows_an_override_is_flagged_until_the_override_is_edited():
    grade(FIRST)
    write("out", {"overrides.csv": "student,score,reason\nbo,3,x"})
    grade(FIRST)
    for download in (SECOND, SECOND):
        grade(download)
        assert grades()["bo"]["flags"] == "newer work than the override scores 10"
    write("out", {"overrides.csv": "student,score,reason\nbo,3,too late"})
    grade(SECOND)
    assert grades()["bo"]["flags"] == ""


def test_a_lone_students_freely_named_parts_are_no_students():
    write(".", {"lab.yaml": LCR + "  - {algorithm: bully, points: 5}"})
    grade({"cy/ring/solution.py": GOOD, "cy/big/solution.py": BAD.replace("lcr", "bully")})
    assert scores() == {"cy": TEN}


def test_names_with_the_same_words_match_as_they_are_spelled():
    grade(folders("class", **{"Lin Wei": GOOD}), "student,id\nLin Wei,1\nWei Lin,2")
    assert canvas() == {"1": "10", "2": "0"}


def test_the_note_names_all_the_work_that_could_be_a_students():
    grade(folders("class", abc=GOOD, xyz=GOOD), "student\nAda")
    assert "abc or xyz could be theirs" in grades()["Ada"]["note"]


def test_an_empty_roster_replaces_no_earlier_one():
    grade(FIRST, "student,id\nada,1\nbo,2\ncy,3")
    before = snapshot()
    with pytest.raises(InputError, match="lists no students"):
        grade(FIRST, "student,id\n")
    assert snapshot() == before
