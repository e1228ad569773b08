"""An assignment states its Python, and every command holds a solution to it."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from partita.cli.inputs import solution_at
from partita.cluster import images, interpreters, libraries
from partita.cluster.interpreters import OWN_PYTHON, PYTHONS
from partita.cluster.machines import ClusterSpec
from partita.grading import pythons
from partita.grading.assignment import python_around
from partita.grading.assignment_text import as_yaml
from partita.grading.examiner import Examiner
from partita.grading.isolation import TRUSTED
from partita.grading.marks import score
from partita.grading.pythons import DiffersOnPython, runnable
from partita.model.errors import InputError, MachineError
from partita.problems import find
from tests.grading.classroom import LCR, RIGHT, assignment, scores, when_elected, write
from tests.support import partita, partita_json, solution

ANOTHER = next(version for version in PYTHONS if version != OWN_PYTHON)


def test_the_default_is_fixed_and_the_students_copy_states_it():
    assert assignment().python == "3.11"
    assert "python: '3.11'" in as_yaml(assignment(), private=False)
    stated = assignment(f"python: 3.13\n{LCR}")
    assert assignment(as_yaml(stated, private=False)).python == "3.13"


@pytest.mark.parametrize("version", ["3.10", "3.1", "3", "3.12.1", "'>=3.12'", "[3.12]", ""])
def test_what_is_no_supported_version_is_refused(version):
    with pytest.raises(InputError, match=r"lab\.yaml:1: python: write one of the versions 3\.11"):
        assignment(f"python: {version}\n{LCR}")


def test_a_version_from_a_file_never_becomes_a_path_or_a_tag():
    for use in (interpreters.executable, lambda python: images.node_image(print, python)):
        with pytest.raises(InputError, match="cannot run Python"):
            use("../3.11")


def test_a_solution_in_an_assignments_folder_takes_its_python(monkeypatch):
    monkeypatch.setattr(pythons, "executable", lambda python, say: sys.executable)
    write("lab", {"assignment.yaml": f"python: {ANOTHER}\n{LCR}", "a/b/solution.py": RIGHT})
    found = solution_at(Path("lab/a/b"), find("lcr"))
    assert found.python == ClusterSpec.of(found).python == ANOTHER
    assert python_around(Path("lab").resolve(), "bully") == ""
    write("other", {"assignment.yaml": "course: of another tool\n"})
    assert python_around(Path("other").resolve(), "lcr") == ""


def test_another_python_may_take_an_older_library_but_none_that_is_too_old(monkeypatch):
    monkeypatch.setattr(libraries, "version", lambda name: "3.7+local")
    (wanted,) = map(Requirement, libraries.requirements("networkx"))
    assert list(wanted.specifier.filter(["2.8", "3.6.1", "3.7", "3.8"])) == ["3.6.1", "3.7"]


def test_uv_is_asked_for_a_python_that_is_not_installed(monkeypatch, tmp_path):
    asked = tmp_path / "asked"
    write("bin", {"uv": f'#!/bin/sh\necho "$UV_PYTHON_INSTALL_BIN $*" > {asked}\n'})
    Path("bin/uv").chmod(0o755)
    monkeypatch.setattr(interpreters, "_installed", lambda python: asked.exists() and "found")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MachineError, match=r"uv python install 3\.12"):
        interpreters.find_interpreter("3.12", print)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert interpreters.find_interpreter("3.12", print) == "found"
    assert asked.read_text(encoding="utf-8") == "0 python install 3.12\n"


@pytest.fixture
def only_3_13(monkeypatch):
    """A machine on which Partita seems to run on 3.13, and which cannot get 3.11."""
    monkeypatch.setattr(pythons, "OWN_PYTHON", "3.13")
    monkeypatch.setattr(pythons, "_missing", {"3.11": "Python 3.11 is not installed."})


def on_3_11(source, **helpers):
    return runnable(replace(solution(source, **helpers), python="3.11"))


@pytest.mark.parametrize("line", ["type Ids = list[int]", 'f"{vars()["a"]}"', "def f[T](): ..."])
def test_without_the_python_newer_syntax_still_fails(only_3_13, line):
    with pytest.raises(DiffersOnPython) as error:
        on_3_11(f"import os\n{line}\n")
    assert error.value.failure.frames[0].line == 2


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("from typing import override", "on Python 3.11: .*override"),
        ("import itertools\nitertools.batched([], 2)  # type: ignore", "on Python 3.11: .*batched"),
        ("import imghdr", "on Python 3.13: .*imghdr"),
        ("import helper", r"helper\.py:1: on Python 3.11: .*type"),
        (
            when_elected("import asyncio; self.inbox = asyncio.Queue(); self.inbox.shutdown()"),
            "on Python 3.11: .*shutdown",
        ),
    ],
)
def test_without_the_python_another_difference_gets_no_verdict(only_3_13, source, words):
    helpers = {"helper": "type Ids = int"} if "helper" in source else {}
    with pytest.raises(DiffersOnPython, match=f"{words}.*3.11 is not installed") as error:
        on_3_11(source, **helpers)
    assert error.value.failure is None


@pytest.mark.parametrize(
    "source",
    [
        RIGHT,
        "import sys\nif sys.version_info >= (3, 12):\n    from itertools import batched",
        "import datetime\nnow: int = datetime.datetime.utcnow()",
        "def broken_on_both(:",
    ],
)
def test_without_the_python_ours_stands_in_where_both_agree(only_3_13, source):
    assert on_3_11(source).python == ""


def test_an_exam_without_the_python_never_guesses(only_3_13):
    plan = assignment()
    examiners, part = Examiner(plan, TRUSTED), plan.parts[0]
    assert score(part, examiners.examine(part, solution("from itertools import batched"))) is None
    exam = examiners.examine(part, solution("type Ids = int"))
    assert score(part, exam) == 0 and "runs on Python 3.11" in exam.flaw.picture


def test_an_image_gets_the_hosts_interpreter_without_its_packages(tmp_path):
    from partita.cluster.python_image import _copy_interpreter

    names = ("bin/python3.12", "lib/libpython3.12.so", "lib/python3.12/os.py")
    write("host", dict.fromkeys([*names, "lib/python3.12/site-packages/reference.py"], ""))
    _copy_interpreter(Path("host/bin/python3.12"), Path("host/lib/python3.12"), tmp_path / "copy")
    copied = {path.relative_to("copy").as_posix() for path in Path("copy").rglob("*.*")}
    assert copied == {*names, "lib/python3.12"}
    assert Path("copy/bin/python3").is_file()


@pytest.mark.soak
def test_every_command_runs_the_solution_on_the_stated_python(tmp_path):
    if not (stated := next(filter(interpreters._installed, set(PYTHONS) - {OWN_PYTHON}), None)):
        pytest.skip("needs a second version of Python")
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "UV_PYTHON_DOWNLOADS": "never"}
    picky = f"{RIGHT}\nimport sys\nassert sys.version.startswith('{stated}.')\n"
    write(".", {"lab.yaml": f"python: {stated}\n{LCR}", "elsewhere.py": picky})
    partita("new", "lab.yaml", "work", env=env)
    write("work", {"solution.py": picky})
    preview = partita_json("check", "work/assignment.yaml", "work", "--jobs", 1, env=env)
    assert (preview["score"], preview["python"], preview["notice"]) == (10, stated, None)
    partita("check", "lcr", "work", "--runs", 5, "--jobs", 1, env=env)
    partita("check", "lcr", "elsewhere.py", "--runs", 5, "--jobs", 1, env=env, status=1)
    partita("pack", "work/assignment.yaml", "work", "--out", "class/ada.zip", env=env)
    partita("grade", "lab.yaml", "class", "--out", "out", "--trust", env=env)
    assert scores() == {"ada": ("10", "graded")}


def test_what_only_the_other_python_needs_is_fetched_too(monkeypatch):
    metadata = (
        "Name: a\nVersion: 1\nRequires-Dist: backport>=2; python_version == '3.12'\n"
        "Requires-Dist: windows-only; sys_platform == 'win32'\n"
    )
    asked, target = [], write("lib", {"a-1.dist-info/METADATA": metadata})
    monkeypatch.setattr(libraries, "_pip_install", lambda *words: asked.append(words[-1]))
    libraries.fetch_wheels(["a"], "3.12", "x86_64", target)
    assert asked == ["a", "backport>=2"]
