"""The references that also exist as ordinary gRPC services."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from partita.engine.program_source import read_program
from partita.engine.source import grpc_reference, read_reference
from partita.grading.student_wheel import student_wheel
from partita.grading.submission_grader import copies_reference
from partita.model.setup import Solution
from partita.problems import built_in, find
from partita.search.check import check
from partita.starters.lab import lab_files
from tests.grading.classroom import assignment
from tests.programs.cases import BLOCKING, BULLY
from tests.support import partita, partita_json

FOLDERS = {name: folder for name in built_in() if (folder := grpc_reference(find(name)))}


def test_each_of_four_problems_has_one_and_the_list_says_where():
    assert {find(name).problem.name for name in FOLDERS} >= {"mutex", "election", "commit", "store"}
    listed = {row["name"]: row["grpc_reference"] for row in partita_json("list")}
    assert {name: path for name, path in listed.items() if path} == {
        name: str(folder) for name, folder in FOLDERS.items()
    }


@pytest.mark.parametrize("name", FOLDERS)
def test_its_protos_are_those_of_the_starter(name):
    starter = lab_files(find(name), "python-grpc")
    protos = {file.name: file.read_text("utf-8") for file in FOLDERS[name].glob("*.proto")}
    assert protos == {file: text for file, text in starter.items() if file.endswith(".proto")}


@pytest.mark.parametrize("name", FOLDERS)
def test_it_passes_briefly_in_the_simulator(name):
    search = check(find(name), read_program(FOLDERS[name]), backend="sim", runs=20, jobs=1)
    assert (search.total.verdict, search.total.runs) == ("pass", 20)


@pytest.mark.soak
@pytest.mark.parametrize("backend", ["sim", "process"])
@pytest.mark.parametrize("name", FOLDERS)
def test_it_passes_a_whole_check(name, backend):
    partita("check", name, FOLDERS[name], "--backend", backend)


@pytest.mark.parametrize(("name", "other"), [("ricart-agrawala", BLOCKING), ("bully", BULLY)])
def test_a_copy_is_flagged_and_other_programs_are_not(name, other):
    (part,) = assignment(f"title: Lab\nparts: [{{algorithm: {name}, points: 1}}]").parts

    def is_flagged(text):
        solution = Solution("/lab", "partita.yaml", {"mine.py": text.encode()})
        return copies_reference(part, solution, read_reference(find(name)))

    assert is_flagged((FOLDERS[name] / "server.py").read_text("utf-8").replace("changed", "cv"))
    assert not is_flagged(other.source())
    assert not is_flagged(lab_files(find(name), "python-grpc")["server.py"])


def test_the_students_wheel_has_one_only_for_an_example():
    names = ZipFile(BytesIO(student_wheel([find("bully")])[1])).namelist()
    servers = [n for n in names if n.startswith("partita_references") and n.endswith("/server.py")]
    assert servers == ["partita_references/election/bully_grpc/server.py"]
