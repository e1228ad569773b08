"""From a download to each student's files, and from those to the solution."""

import io
import os
import stat
import tarfile
import unicodedata
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.grading import archives
from partita.grading.archives import Entry, Refused, split_name, unpack
from partita.grading.download import open_download
from partita.grading.finder import SolutionFinder
from partita.grading.found import NotFound
from partita.model.errors import InputError
from tests.grading.classroom import (
    LCR,
    LOCK,
    OTHER,
    RIGHT,
    STARTER,
    assignment,
    write,
    zip_of,
)


def received(download, known=()):
    """Each sender's file names, or why they were refused."""
    if isinstance(download, dict):
        download = zip_of(download)
    if isinstance(download, bytes):
        download = write(".", {"download.zip": download}) / "download.zip"
    found = {}
    with open_download(download) as opened:
        for each in opened.sorted_out(
            assignment(), known.__contains__, lambda name: False
        ).submissions:
            sender, entries = each.sender, each.entries
            key = " ".join(filter(None, [sender.name, sender.id, sender.late and "late"]))
            try:
                found[key] = sorted(map("/".join, unpack(entries)))
            except Refused as refusal:
                found[key] = str(refusal)
    return found


def tar_of(name, **fields):
    data, member = io.BytesIO(), tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    with tarfile.open(fileobj=data, mode="w:gz", format=tarfile.GNU_FORMAT) as tar:
        tar.addfile(member)
    return data.getvalue()


@pytest.mark.parametrize("wrapper", ["", "Lab 1/"])
def test_canvas(wrapper):
    uuid = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"
    names = [
        *("doeada_11_901_solution-2.py", f"doeada_11_902_helper-{uuid}.py"),
        *("παπάςνίκος_LATE_12_903_lab_1_2.py", "doeada_13_904_solution.py"),
        *("doeada_13_905_solution-1.py", "LATE_anon_x7Yq1_906_solution.py", "kim_14_text.html"),
    ]
    assert received({wrapper + name: name for name in names}) == {
        "anon_x7Yq1 x7Yq1 late": ["solution.py"],
        "doeada 11": ["helper.py", "solution.py"],
        "doeada 13": ["solution-1.py", "solution.py"],
        "kim 14": ["text.html"],
        "παπάςνίκος 12 late": ["lab_1_2.py"],
    }


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle(joint):
    name = unicodedata.normalize("NFD", "Zoë Müller")
    files = {
        f"{name}_21_assignsubmission_file{joint}solution.py": "",
        f"{name}_21_assignsubmission_file{joint}my_helper.py": "",
        f"Ng Bo_22_assignsubmission_onlinetext{joint}onlinetext.html": "",
    }
    assert received(files) == {
        "Ng Bo 22": ["onlinetext.html"],
        "Zoë Müller 21": ["my_helper.py", "solution.py"],
    }


def test_folders_with_archives_junk_and_loose_files():
    inner = zip_of({"lab/solution.py": "", "__MACOSX/lab/._solution.py": "", "lab/.git/HEAD": ""})
    files = {
        "ada/handin.zip": zip_of({"final.ZIP": inner}),
        "bo.py": "",
        "cy.tar.gz": tar_of("./solution.py"),
        "dee_2026_01_lab/Dockerfile": "",
        "dee_2026_01_lab/data.zip": "not one",
        "README.md": "",
        ".DS_Store": "",
    }
    folder = write("class", files)
    (folder / "empty").mkdir()
    expected = {
        "ada": ["handin_zip/final_ZIP/lab/solution.py"],
        "bo": ["bo.py"],
        "cy": ["cy_tar.gz/solution.py"],
        "dee_2026_01_lab": ["Dockerfile", "data.zip"],
    }
    assert received(folder) == expected | {"empty": []}
    assert received(files) == expected
    assert received({f"all/{name}": data for name, data in files.items()}) == expected


def test_a_top_folder_is_a_student_unless_it_holds_students():
    assert list(received({"ada/src/solution.py": "", "ada/tests/test_it.py": ""})) == ["ada"]
    assert list(received({"ada/lcr/solution.py": "", "ada/bully/solution.py": ""})) == ["ada"]
    assert list(received({"late/cy/solution.py": ""}, known=["cy"])) == ["cy"]
    assert list(received({"all/ada/a.py": "", "all/bo/a.py": "", "/": ""})) == ["ada", "bo"]


@pytest.mark.parametrize(
    ("paths", "known", "expected"),
    [
        ("late/cy", "", "cy"),
        ("Lab1/Lab1/ada Lab1/Lab1/bo", "", "ada bo"),
        ("x/y/z/ada x/y/z/bo", "", "ada bo"),
        ("x/y/z/ada", "ada", "ada"),
        ("ada bo late/cy", "", "ada bo cy"),
        ("ada LATE-2/cy/src Nachgereicht/di", "", "ada cy di"),
        ("ada odd/cy", "cy", "ada cy"),
        ("monday/ada monday/bo friday/cy friday/di", "", "ada bo cy di"),
        ("monday/ada monday/bo late/cy", "", "ada bo cy"),
        ("download/cy", "", "cy"),
        ("cs101-submissions/cy/lab1", "", "cy"),
        ("ada/lab1 bo/Lab1/src", "", "ada bo"),
        ("ada/lab1", "", "ada"),
        ("ada/v1 ada/v2", "", "ada"),
        ("ada/ada-ring ada/old", "", "ada"),
        ("ada/ring", "", "ada"),
        ("ada/ring ada/token bo/ring bo/token", "", "ada bo"),
        ("ada/ring ada/token bo", "", "ada bo"),
        ("ada/bo ada/cy", "ada bo cy", "ada"),
        ("late", "late", "late"),
        ("1001 1002 late/1003", "", "1001 1002 1003"),
        ("lab1/lab1-ada lab1/lab1-bo", "", "lab1-ada lab1-bo"),
    ],
)
def test_wrappers_are_no_students(paths, known, expected):
    files = {f"{path}/solution.py": "" for path in paths.split()}
    for download in (files, write("class", files)):
        assert sorted(received(download, known.split())) == sorted(expected.split())


@pytest.mark.parametrize("folder", ["submission_{}", "project-{}", "s{}/lab1", "s{}/Lab 1"])
def test_numbered_folders_with_freely_named_files_are_students(folder):
    files = {f"{folder.format(n)}/{name}{n}.py": RIGHT for n in (1, 2) for name in ("ring", "msg")}
    assert list(received(files)) == [folder.format(n).partition("/")[0] for n in (1, 2)]


def test_a_lone_students_other_folders_are_no_students():
    files = {"ada/ring/mine.py": RIGHT, "ada/plots/draw.py": "import math"}
    assert list(received(write("class", files))) == ["ada"]


def test_a_platforms_download_is_found_at_any_depth():
    canvas = {"ada_1_901_solution.py": "", "bo_2_902_solution.py": ""}
    late = {"late/cy_LATE_3_903_solution.py": ""}
    expected = ["ada 1", "bo 2", "cy 3 late"]
    assert list(received({f"a/b/{name}": "" for name in canvas | late})) == expected
    assert list(received({"submissions.zip": zip_of(canvas), **late})) == expected
    moodle = {"x/README.md": "", "x/y/Default group_assignsubmission_file/solution.py": ""}
    assert received(moodle) == {"Default group": ["solution.py"]}


def test_dates_in_names_are_not_canvas():
    names = ["ada_2026_10_03", "bo_2026_10_04"]
    assert list(received({f"{name}.py": "" for name in names})) == names


def test_names_in_another_encoding_stay_apart():
    names = [os.fsdecode(name.encode("cp1253")) for name in ("Νίκος", "Μαρία")]
    assert len(received(write("class", {f"{name}/solution.py": "" for name in names}))) == 2


def test_a_name_in_utf8_that_is_not_marked_so():
    data = zip_of({"XXXX/solution.py": ""}).replace(b"XXXX", "Ζω".encode())
    assert list(received(data)) == ["Ζω"]


def with_link():
    data, link = io.BytesIO(), zipfile.ZipInfo("solution.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(link, "../ada/solution.py")
    return data.getvalue()


def nested(depth):
    return zip_of({"a.zip": nested(depth - 1)} if depth else {"solution.py": ""})


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("../ada/solution.py", "", "would leave"),
        ("..\\..\\x.py", "", "would leave"),
        ("a.zip", zip_of({"/etc/x": ""}), "would leave"),
        ("a.zip", zip_of({"C:\\x.py": ""}), "would leave"),
        ("a.zip", zip_of({"__MACOSX/../../x": ""}), "would leave"),
        ("a.zip", with_link(), "is a link"),
        ("a.tgz", tar_of("solution.py", type=tarfile.LNKTYPE, linkname="x"), "is a link"),
        ("a.zip", zip_of({"zeros": bytes(2 << 20)}), "unpacks to more"),
        ("a.zip", zip_of({str(n): "" for n in range(51)}), "more than 50 files"),
        ("a.tgz", tar_of(".DS_Store", size=-512, type=tarfile.AREGTYPE), "damaged"),
        ("a.zip", nested(3), "nest more than 3"),
        ("a/" * 41 + "x.py", "", "nest more than 40"),
        ("a.zip", nested(0)[:-30], "damaged"),
        ("a.zip", zip_of({"x.py": "1", "./x.py": "2"}), "twice"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_refusal_is_for_that_student_alone(name, data, words, monkeypatch):
    monkeypatch.setattr(archives, "MAX_SUBMISSION_BYTES", 1 << 20)
    monkeypatch.setattr(archives, "MAX_SUBMISSION_FILES", 50)
    found = received({"ada/solution.py": "", f"bo/{name}": data})
    assert found["ada"] == ["solution.py"]
    assert words in found["bo"]


def test_links_on_disk_are_not_followed():
    folder = write("class", {"ada/solution.py": "", "bo/.venv/x": "", "bo/solution.py": ""})
    (folder / "bo/.venv/python").symlink_to("/usr/bin/python3")
    (folder / "cy").symlink_to("ada")
    (folder / "dee").mkdir()
    (folder / "dee/solution.py").symlink_to("../ada/solution.py")
    found = received(folder)
    assert found["bo"] == ["solution.py"]
    assert "link" in found["cy"] and "link" in found["dee"]


@pytest.mark.parametrize(("data", "words"), [(b"hello", "not a folder"), (zip_of({}), "holds no")])
def test_what_is_no_download_is_bad_input(data, words):
    with pytest.raises(InputError, match=words):
        received(data)


@given(st.lists(st.text("ab./\\:C", max_size=8), max_size=4))
def test_no_name_leaves_its_folder(names):
    with suppress(Refused):
        for name in unpack(Entry(split_name(text), "file") for text in names):
            assert Path("/top").joinpath(*name).resolve().parent.is_relative_to("/top")


@given(st.integers(0, 10_000), st.binary(min_size=1, max_size=4))
def test_a_spoilt_archive_is_unpacked_or_refused(at, noise):
    for name, whole in (("a.zip", nested(1)), ("a.tgz", tar_of("solution.py"))):
        data = bytearray(whole)
        data[at % len(data) : at % len(data) + len(noise)] = noise
        with suppress(Refused):
            files = unpack([Entry((name,), "file", len(data), data.copy)])
            assert all(len(file.data) < 1_000 for file in files.values())


def found_in(files, text=LCR):
    parts = assignment(text).parts
    finder, paths = SolutionFinder(write("one", files), parts), []
    for part in parts:
        try:
            paths.append(str(finder.find(part).path))
        except NotFound as problem:
            paths.append(problem.status)
    return paths


BASE = "from partita import Node\nclass Base(Node): pass\n"
SUB = "from base import Base\nfrom partita import Node\nimport partita.v1.election.lcr_pb2\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/b/Solution.PY": RIGHT}, "a/b/Solution.PY"),
        ({"solution-2.py": RIGHT, "notes.py": "x = 1"}, "solution-2.py"),
        ({"ring.py": "\ufeff" + RIGHT.replace("\n", "\r\n")}, "ring.py"),
        ({"solution.py": "def broken(:"}, "solution.py"),
        ({"solution (1).py": "from base import *", "base.py": RIGHT}, "solution (1).py"),
        ({"solution.py": RIGHT, "solution_old.py": OTHER, "try.py": OTHER}, "solution.py"),
        ({"solution.py": RIGHT, "copy/solution.py": RIGHT.replace("\n", "\r\n")}, "solution.py"),
        ({"mine.py": SUB, "base.py": BASE}, "mine.py"),
        ({"mine.py": "from base import Lcr\nclass Mine(Lcr): ...", "base.py": RIGHT}, "mine.py"),
        ({"lcr.py": RIGHT, "test_it.py": "import lcr\nclass Test(Case): ..."}, "lcr.py"),
        ({"lab1/solution.py": LOCK, "lab2/solution.py": RIGHT}, "lab2/solution.py"),
        ({"go/Dockerfile": "FROM scratch", "go/main.go": ""}, "go/Dockerfile"),
        ({"Dockerfile": "FROM scratch", "solution.py": "import grpc"}, "Dockerfile"),
        ({"Dockerfile": "FROM scratch", "solution.py": RIGHT}, "solution.py"),
        ({"solution.py": RIGHT, "solution-2.py": OTHER}, "ambiguous"),
        ({"v1/solution.py": RIGHT, "v2/solution.py": OTHER}, "ambiguous"),
        ({"solution.py": "from base import *\noops(", "base.py": RIGHT}, "solution.py"),
        ({"solution.py": RIGHT + "#" * (2 << 20), "lcr.py": OTHER}, "refused"),
        ({"a.py": RIGHT, "b.py": OTHER}, "ambiguous"),
        ({"solution.py": STARTER, "mine.py": RIGHT}, "mine.py"),
        ({"lcr.py": RIGHT, "old/solution.py": OTHER}, "ambiguous"),
        ({"final_solution.py": RIGHT, "solution.py": OTHER}, "ambiguous"),
        ({"lcr.py": RIGHT, "Dockerfile": "FROM python"}, "ambiguous"),
        ({"solution.py": RIGHT, "backup/solution.py": OTHER}, "solution.py"),
        ({"solution.py": "import " + "a" * 300}, "solution.py"),
        ({"Dockerfile": "", ".dockerignore": "*.py[c-a]"}, "refused"),
        ({"report.pdf": "", "plot.py": "import math"}, "no-solution"),
        ({"lab.rar": ""}, "refused"),
        ({"lcr.py.txt": RIGHT}, "refused"),
    ],
)
def test_the_solution_is_found_or_not_guessed(files, expected):
    assert found_in(files) == [expected]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"solution.py": LOCK, "solution-1.py": RIGHT}, ["solution-1.py", "solution.py"]),
        ({"solution.py": LOCK}, ["no-solution", "solution.py"]),
        ({"x/lcr/solution.py": "oops("}, ["x/lcr/solution.py", "no-solution"]),
    ],
)
def test_each_part_gets_its_own(files, expected):
    assert found_in(files, LCR + "  - {algorithm: ricart-agrawala, points: 5}") == expected


def test_two_parts_with_one_algorithm_go_by_their_files():
    parts = [f"{{name: {n}, algorithm: lcr, points: 1, file: {n}.py}}" for n in "ab"]
    text = f"title: Lab\nparts: [{', '.join(parts)}]"
    assert found_in({"B.py": RIGHT}, text) == ["no-solution", "B.py"]
