"""new, check and pack with an assignment, and --junit."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.grading.classroom import LCR, LOCK, OTHER, STARTER, WRONG, scores, write
from tests.support import partita, partita_json

TWO = """
title: Lab 2
parts:
  - {algorithm: lcr, file: ring.py, points: 10, private: {seeds: 471147}}
  - {algorithm: ricart-agrawala, file: lock.py, points: 5}
"""


def outcomes(path):
    cases = ElementTree.parse(path).iter("testcase")
    return [(c.get("classname"), c.get("name"), *(child.tag for child in c)) for c in cases]


@pytest.mark.soak
def test_from_new_to_the_grade():
    write(".", {"lab.yaml": TWO})
    partita("new", "lab.yaml", "work")
    assert not any(b"471147" in f.read_bytes() for f in Path("work").rglob("*") if f.is_file())
    assert "partita check lcr ring.py" in Path("work/handout-lcr.md").read_text(encoding="utf-8")
    write("work", {"ring.py": "from base import Lcr\nclass Ring(Lcr): pass", "base.py": OTHER})
    public = ("assignment.yaml", "--jobs", 1, "--junit", "ci.xml")
    result = partita_json("check", *public, cwd="work", status=1)
    assert (result["score"], result["max_score"]) == (10, 15)
    assert outcomes("work/ci.xml")[3:6] == [
        ("lcr", "containers"),
        ("lcr", "seeds", "skipped"),
        ("ricart-agrawala", "calm", "failure"),
    ]
    partita("replay", result["parts"][1]["counterexample"]["path"], cwd="work", status=1)

    partita("pack", "work/assignment.yaml", "work", "--out", "class/ada.zip")
    assert sorted(zipfile.ZipFile("class/ada.zip").namelist()) == ["base.py", "lock.py", "ring.py"]
    partita("grade", "work/assignment.yaml", "class", "--out", "out", "--trust")
    assert scores() == {"ada": ("10", "graded")}


def test_pack_refuses_what_would_lose_marks_for_nothing():
    write(".", {"lab.yaml": TWO, "lock.py": LOCK.replace("import asyncio", "import rich")})
    problems = partita_json("pack", "lab.yaml", status=1)["problems"]
    assert (
        "no solution among lab.yaml, lock.py" in problems[0]
        and "lock.py:3: ModuleNotFoundError" in problems[1]
    )
    assert not Path("submission.zip").exists()
    partita("pack", "lab.yaml", "--anyway")
    assert zipfile.ZipFile("submission.zip").namelist() == ["lock.py"]


def test_new_leaves_nothing_private_in_the_students_folder():
    write("work", {"assignment.yaml": TWO})
    assert "private" in partita("new", "work/assignment.yaml", "work", status=2).stderr


def test_a_part_can_require_plain_grpc():
    write(".", {"lab.yaml": LCR.replace("10", "10, plain_grpc: yes"), "node/solution.py": STARTER})
    partita("new", "lab.yaml", "work")
    assert Path("work/partita.yaml").is_file()
    result = partita_json("check", "lab.yaml", "node", status=1)
    assert "asks for plain gRPC" in result["violations"][0]["message"]


def test_junit_for_one_algorithm():
    write(".", {"wrong.py": WRONG.replace("self.stand()", "print('\\0<&\\uffff'); self.stand()")})
    partita("check", "lcr", "wrong.py", "--junit", "ci/wrong.xml", status=1)
    assert outcomes("ci/wrong.xml")[:2] == [
        ("lcr", "calm", "failure"),
        ("lcr", "reordered", "skipped"),
    ]
    assert "<&" in ElementTree.parse("ci/wrong.xml").findtext(".//failure")
    partita("check", "lcr", "--runs", 3, "--junit", "right.xml")
    assert outcomes("right.xml") == [("lcr", "calm"), ("lcr", "reordered"), ("lcr", "stalled")]


def test_a_scenario_whose_fault_never_fires_is_not_handed_out():
    never = "{nodes: 3, faults: [{after: {node: 2, sends: Decision}, crash: 2, for: 1s}]}"
    part = f"{{algorithm: two-phase-commit, points: 5, private: {{scenarios: [{never}]}}}}"
    write(".", {"lab.yaml": f"title: Lab\nparts: [{part}]\n"})
    assert "never took effect" in partita("new", "lab.yaml", "work", status=2).text
    assert not Path("work").exists()
