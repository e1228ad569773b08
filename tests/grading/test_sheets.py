"""Rosters, overrides and Moodle's worksheet, as spreadsheets save them."""

import re
from dataclasses import replace

import pytest

from partita.engine.source import read_solution
from partita.grading import similarity
from partita.grading.finalize import finalized
from partita.grading.groups import Groups
from partita.grading.matching import Matcher
from partita.grading.overrides import TEMPLATE, Override, read_overrides
from partita.grading.records import PartGrade, Record
from partita.grading.roster import Member, read_roster
from partita.grading.senders import Sender
from partita.grading.students import Student, enrol
from partita.grading.worksheet import Worksheet
from partita.model.errors import InputError
from partita.problems import find, names
from tests.grading.classroom import LOCK, write
from tests.known_solutions import right_solutions
from tests.support import solution


def sheet(text):
    return write(".", {"sheet.csv": text}) / "sheet.csv"


def member(name, id="", group=""):
    return Member(name, id, group=group)


def enrolled(senders, members):
    return enrol(senders, Matcher(members, senders)).students


def graded(name, score, id="", group="", result="", most=10):
    part = PartGrade("lcr", "lcr", most, "review" if score is None else "graded", score)
    student = Student(name, name, id, group=group)
    return Record(1, student, (replace(part, result=result),), "", {}, "sandbox")


@pytest.mark.parametrize(
    "text",
    [
        "student,id,group\nZoë,1,a\nbo,2,\n",
        "student,id,group\nZoë\xa0,1.0,a\n---,,\nbo,2.0,\n",
        "\ufeffClass list;;\r\n;;\r\nGROUP; Name ;ID\r\na;Zoë;1\r\n;;\r\n;bo;2",
        "Full name\tIdentifier\tGroup\nZoë\tParticipant 1\ta\nbo\tParticipant 2\n",
        "Student,ID,Group,Lab\n    Points Possible,,,10\nZoë,1,a,\nbo,2,,\n",
        "student;id;Teams\r\nZoë;1;a\r\nbo;2;\r\n".encode("cp1252"),
        "student\tid\tGroup no.\r\nZoë\t1\ta\r\nbo\t2\t\r\n".encode("utf-16"),
        "name,user_id,canvas_user_id,group_id,group_name\nZoë,x,1,,a\nbo,y,2,,\n",
        "Student,ID,Group Project (7),Gruppe\nZoë,1,5,a\nbo,2,6,\n",
    ],
)
def test_a_roster_however_it_was_saved(text):
    read = [(m.name, m.id or m.participant, m.group) for m in read_roster(sheet(text))]
    assert read == [("Zoë", "1", "a"), ("bo", "2", "")]


def test_a_separator_inside_a_name_is_text():
    assert read_roster(sheet("student,id,group\nAda\tDoe,1,a")) == [member("Ada Doe", "1", "a")]


@pytest.mark.parametrize("name", ["Иван", "Иванb", "王伟", "Ñu", "Łukasz"])
def test_utf8_is_never_taken_for_another_encoding(name):
    assert read_roster(sheet(f"student;id\r\n{name};597;;;;;;;;;\r\n"))[0].name == name


@pytest.mark.parametrize(
    "text",
    [
        "Name,Surname\nAda,van Doe",
        "Name,Vorname\nvan Doe,Ada",
        "Last name,First name,Username\nvan Doe,Ada,avd",
        "LastName,FirstName,ID,Section\nvan Doe,Ada,1,A",
        "Full name,Surname\nAda van Doe,van Doe",
    ],
)
def test_a_name_in_two_columns(text):
    (ada,) = read_roster(sheet(text))
    assert ada.name == "Ada van Doe"
    assert not enrolled([Sender("vandoeada", "1", "canvas")], [ada])[0].unlisted


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "N/A",
            "n.a.",
            "#N/A",
            "-",
            "\u2014",
            "?",
            "0",
            "0.0",
            "x",
            "None",
            "NULL",
            "TBD",
            "solo",
        ),
        *("Working alone", "No groups", "(no team)", "Not a member of any group", "Default group"),
    ],
)
def test_a_placeholder_is_no_group(cell):
    assert Groups([cell, cell]).of == ["", ""]


def test_groups_are_one_in_any_spelling():
    same = ["Team 1", "team1", "TEAM-01", "Team #1"]
    others = ["Team 11", "Team 1.1", "Team 0", "Team Solo", "No Sleep", "C++", "C", "🙂"]
    assert Groups(same + others).of == ["Team 1"] * len(same) + others


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ada\nbo\n", "no row of headings"),
        ("student,group\nDoe, Ada,a\n", "sheet.csv:2: this row has more cells"),
        ("student,group\nada,a\nada,b\n", "sheet.csv:3: ada is listed twice"),
        ('student,group\n"ada,a\nbo,b\n', "quote"),
        (b"PK\3\4\0\0\xe9\x81", "CSV UTF-8"),
    ],
)
def test_a_roster_that_is_unclear(text, words):
    with pytest.raises(InputError, match=words):
        read_roster(sheet(text))


def test_senders_meet_their_rows_and_nobody_is_guessed():
    senders = [Sender("x", "7", "canvas"), Sender("doeada"), Sender("ng"), Sender("Team A")]
    members = [
        *(member("Bo", "7"), member("Ada Doe", "8", "team a")),
        *(member("Ng", "1"), member("Ng", "2")),
    ]
    assert [(s.name, s.id, s.group, s.unlisted) for s in enrolled(senders, members)] == [
        ("x", "7", "", False),
        ("doeada", "8", "team a", False),
        ("ng", "", "", True),
        ("Team A", "", "team a", False),
        ("Ng", "1", "", False),
        ("Ng", "2", "", False),
    ]


def test_ids_that_are_not_the_platforms_match_nobody():
    senders = [Sender("Ada", "2", "moodle"), Sender("Team B", "1", "moodle")]
    members = [member("Ada", "1", "team a"), member("Bo", "2", "team b")]
    assert [(s.name, s.id, s.group) for s in enrolled(senders, members)] == [
        ("Ada", "2", "team a"),
        ("Team B", "1", "team b"),
        ("Bo", "", "team b"),
    ]


def test_folders_are_distinct_and_safe():
    names = ["ada", "Ada", "a/b", "a_b", "..", "=1+1", "x" * 300, "x" * 301]
    folders = [student.folder for student in enrolled(list(map(Sender, names)), [])]
    assert len({folder.casefold() for folder in folders}) == len(names)
    assert all(re.fullmatch(r"\w[\w.~+]{0,140}", folder) for folder in folders)


def test_a_groups_submission_counts_for_its_members():
    def absent(name, group):
        return replace(graded(name, 0, group=group).without_work("missing", ""), sent=False)

    records = [
        *(graded("ada", 7, group="a"), absent("bo", "a"), absent("cy", "")),
        *(graded("dee", 1, group="b", result="1"), graded("eve", 2, group="b", result="2")),
        absent("fay", "b"),
        graded("gus", 0, group="a").without_work("no-solution", "only a report"),
    ]
    assert [(r.score, r.status, r.group_differs) for r in finalized(records, {}, {})] == [
        *[(7, "graded", False)] * 2,
        (0, "missing", False),
        *((1, "graded", True), (2, "graded", True), (None, "ambiguous", True)),
        (7, "graded", False),
    ]


STUDENTS = [
    Student("ada_1", "ada", "1"),
    Student("ada_2", "ada", "2"),
    Student("bo", "Bö", group="1"),
]


def test_overrides():
    text = "\ufeffReason;Student;Score\r\nsaw it, fine;2;7,5\r\n\r\nill;BO;10\r\n"
    assert read_overrides(sheet(text), STUDENTS, 10).scores == {
        "ada_2": Override(7.5, "saw it, fine"),
        "bo": Override(10, "ill"),
    }


@pytest.mark.parametrize(
    "text",
    [
        TEMPLATE + "Bö,7.5,Très bien\r\n".encode(),
        TEMPLATE + "Bö;7,5;Très bien\r\n".encode(),
        TEMPLATE + "Bö\t7.5\tTrès bien".encode(),
        "student,score,reason,file\r\nBö,7.5,Très bien,\r\n".encode("cp1252"),
        "student,score,reason,file;;\r\nBö;7,5;Très bien\r\n".encode("cp1252"),
        '"student,score,reason,file"\r\n"Bö,7.5,Très bien"\r\n',
        "student,score,reason,file\r\nBö,7.5,Très bien\r\n".encode("utf-16"),
    ],
    ids=range(7),
)
def test_overrides_as_excel_and_notepad_save_them(text):
    assert read_overrides(sheet(text), STUDENTS, 10).scores == {"bo": Override(7.5, "Très bien")}


@pytest.mark.parametrize("row", ["bo,7,5,good", "bo,7,5", "bo,7,good, but late"])
def test_a_comma_in_an_override_moves_nothing_into_another_column(row):
    with pytest.raises(InputError, match="double quotes"):
        read_overrides(sheet(TEMPLATE + row.encode()), STUDENTS, 10)


def test_an_id_that_excel_took_the_zeros_from():
    text, students = "student,score,reason\n42,1,x", [Student("ada", "ada", "0042")]
    assert list(read_overrides(sheet(text), students, 10).scores) == ["ada"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("ada,1,x", "could be ada_1 or ada_2"),
        ("1,1,x", "could be ada_1, or `group 1`"),
        ("cy,1,x", "no student cy"),
        ("bo,75,x", "more than the 10"),
        ("bo,nan,x", "not a number"),
        ("bo,1,", "give a reason"),
        ("bo,7,x,y", "more cells"),
        ("bo,1,x\nbo,2,x", "already has"),
    ],
)
def test_an_override_that_is_unclear(row, words):
    with pytest.raises(InputError, match=rf"sheet.csv:\d: .*{words}"):
        read_overrides(sheet(f"student,score,reason\n{row}\n"), STUDENTS, 10)


@pytest.mark.parametrize(("separator", "point"), [(",", "."), (";", ",")])
def test_a_worksheet_gets_its_grades_and_no_other_change(separator, point):
    def text(*grades):
        rows = [["Αναγνωριστικό", "Όνομα", "ΑΜ", "Κατάσταση", "Βαθμός", "Μέγιστος", "Σχόλια"]]
        for n, grade in enumerate(grades, 21):
            note = '" two\nlines, ""quoted""; "'
            numbers = [each.replace(".", point) for each in (grade, "100.00")]
            rows.append([f"Συμμετέχων {n}", "=Ζωή", f"{n}00", "x", *numbers, note])
        return "\ufeff" + "".join(separator.join(row) + "\n" for row in rows)

    filled = Worksheet(sheet(text("", "40.00", "40.00", ""))).filled({"21": 75, "23": 0})
    assert filled.decode() == text("75.00", "40.00", "0.00", "")


def test_a_students_own_override_goes_before_their_groups():
    team = [Student(name, name, group="a") for name in ("ada", "bo")]
    scores = read_overrides(sheet("student,score,reason\nbo,1,x\ngroup a,2,y"), team, 10).scores
    assert {name: each.score for name, each in scores.items()} == {"ada": 2, "bo": 1}


def test_a_worksheet_whose_maximum_is_spoilt_is_refused():
    with pytest.raises(InputError, match="no maximum grade"):
        Worksheet(sheet("Participant 1,ada,x,7,1E+02\nParticipant 2,bo,x,,1E+02\n"))


def test_a_worksheet_with_a_scale_is_refused():
    with pytest.raises(InputError, match="grades in points"):
        Worksheet(sheet("Identifier,Full name,Status,Grade,Scale\nParticipant 1,ada,x,,Good\n"))


def test_a_renamed_reference_is_a_copy():
    renamed = LOCK.replace("clock", "t").replace("deferred", "later").replace(" -> None", "")
    renamed = renamed.replace(
        "        self.t += 1", '        print("hi")\n        self.t += 1 # mine'
    )
    assert similarity.is_copy(solution(renamed), read_solution(find("ricart-agrawala").reference))


@pytest.mark.parametrize("name", names())
def test_no_other_right_solution_is(name):
    others = [each for each in right_solutions(name) if not each.is_patch]
    reference = read_solution(find(name).reference)
    assert [each for each in others if similarity.is_copy(each.read(), reference)] == []
