"""Describes a solution that was found in a submission, or the reason why none was."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from partita.grading.names import words
from partita.grading.part import Part
from partita.model.setup import Solution
from partita.problems import find

FOLDER = "/lab"
"""What every graded solution gives as its folder, so that no path of the grader's is shown."""
_SET_ASIDE = re.compile(r"(?<![a-z])(old|backup|bak|orig|original|tests?)(?![a-z])|conftest")


class NotFound(Exception):
    def __init__(self, status: Literal["no-solution", "ambiguous", "refused"], why: str) -> None:
        super().__init__(why)
        self.status = status


@dataclass(frozen=True)
class Found:
    path: PurePosixPath
    """The path of its main file in the submission."""
    solution: Solution
    """A program's files are as they were handed in. `load_program` reads them, in the exam."""
    home: PurePosixPath
    """The folder of the submission that the solution's files are named from."""
    passed_over: tuple[str, ...] = ()
    """Other solutions to the same part, whose names are not the one that it asks for."""

    def _mentions(self, pattern: bytes) -> bool:
        """Searches the names and the contents of its files."""
        files = self.solution.files
        return any(re.search(pattern, text) for text in (*map(str.encode, files), *files.values()))

    @property
    def is_folder(self) -> bool:
        """Whether it is a program or a Dockerfile with the files around it, and no `Node`."""
        return self.solution.plain or bool(self.solution.program)

    def serves(self, part: Part) -> bool:
        """Says whether it names the contract that the part asks for."""
        algorithm = find(part.algorithm)
        files = [algorithm.service.file.name]
        if self.solution.program and part.adapter:
            files = re.findall(r"(\w+?)_pb2", part.adapter.files[part.adapter.main].decode())
        elif self.solution.program and part.own_protocol:
            files = [algorithm.problem.service.file.name]
        stems = (re.escape(PurePosixPath(file).stem.encode()) for file in files)
        return any(self._mentions(rb"\b%s(_pb2|\.proto)" % stem) for stem in stems)

    def is_starter(self, part: Part) -> bool:
        if self.solution.program:
            return False
        stubs = self.source.count(b"raise NotImplementedError")
        return len(self.solution.files) == 1 and stubs >= len(find(part.algorithm).contract.rpcs)

    def is_named_as(self, part: Part) -> bool:
        """Whether it has the part's file name, as `solution-2.py` has but not `solution_old.py`."""
        wanted = PurePosixPath(part.file).stem.lower()
        return (self.is_folder or wanted in self.path.stem.lower()) and not self.set_aside

    @property
    def source(self) -> bytes:
        return self.solution.files.get(self.solution.main, b"")

    @property
    def names_no_contract(self) -> bool:
        """Whether it names no contract, perhaps because a syntax error hides its helpers."""
        return not self._mentions(rb"_pb2|\.proto")

    @property
    def set_aside(self) -> bool:
        return is_set_aside(self.path)

    def lies_as(self, part: Part) -> bool:
        """Whether it lies in the part's own folder, or has the very name that the part asks for."""
        if self.solution.program:
            return lies_in_folder_of(part, self.path)
        path, wanted = PurePosixPath(str(self.path).lower()), PurePosixPath(part.file.lower())
        if folder := wanted.parent.name:
            return folder in path.parts[:-1] and not self.set_aside
        return path.name == wanted.name or part.name.lower() in path.parts[:-1]

    @cached_property
    def content(self) -> tuple[object, ...]:
        """A key that ignores line ends and the main file's name, to compare solutions by."""

        def plain(data: bytes) -> bytes:
            return data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")

        files, main = self.solution.files, self.solution.main
        return plain(self.source), *sorted((n, plain(files[n])) for n in files if n != main)


def is_set_aside(path: PurePosixPath) -> bool:
    """Says whether a file is named as old, or as a test."""
    return bool(_SET_ASIDE.search(str(path).lower()))


def lies_in_folder_of(part: Part, path: PurePosixPath) -> bool:
    """Says whether a folder above the file is named for the part, as `Lab2-Lock` is for `lock`."""
    names = filter(None, (part.name, PurePosixPath(part.file).parent.name))
    folders = [f" {' '.join(words(folder))} " for folder in path.parts[:-1]]
    return any(f" {' '.join(words(name))} " in folder for name in names for folder in folders)
