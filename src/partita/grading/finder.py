"""Which of a student's files is the solution to a part. It never guesses between two."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from partita.engine.source import read_solution, uses_node
from partita.grading.archives import Entry
from partita.grading.assignment import Assignment, Part
from partita.model.errors import InputError
from partita.model.limits import MAX_CANDIDATES, MAX_SOLUTION_BYTES
from partita.model.setup import DOCKERFILE, Solution
from partita.problems import find

_SET_ASIDE = re.compile(r"(?<![a-z])(old|backup|bak|orig|original|tests?)(?![a-z])|conftest")
_SUBCLASS = re.compile(rb"^class +\w+\(\w", re.MULTILINE)
_IMPORT = re.compile(rb"^(?:from|import) .*", re.MULTILINE)
_UNOPENED = (".rar", ".7z", ".xz", ".bz2", ".gz", ".zst", ".ipynb", ".py.txt")


class NotFound(Exception):
    def __init__(self, status: Literal["no-solution", "ambiguous", "refused"], why: str) -> None:
        super().__init__(why)
        self.status = status


@dataclass(frozen=True)
class Found:
    path: PurePosixPath
    """Of its main file, in the submission."""
    solution: Solution
    passed_over: tuple[str, ...] = ()
    """Other solutions to the same part, whose names are not the one that it asks for."""

    @cached_property
    def _text(self) -> bytes:
        return b"\n".join([*map(str.encode, self.solution.files), *self.solution.files.values()])

    def serves(self, algorithm: str) -> bool:
        """It names that algorithm's contract."""
        stem = re.escape(PurePosixPath(find(algorithm).service.file.name).stem.encode())
        return bool(re.search(rb"\b%s(_pb2|\.proto)" % stem, self._text))

    def is_starter(self, part: Part) -> bool:
        stubs = self.source.count(b"raise NotImplementedError")
        return len(self.solution.files) == 1 and stubs >= len(find(part.algorithm).contract.rpcs)

    def is_named_as(self, part: Part) -> bool:
        """`Solution.py` and `solution-2.py` are, but not `solution_old.py`."""
        wanted = PurePosixPath(part.file).stem.lower()
        return (self.solution.plain or wanted in self.path.stem.lower()) and not self.set_aside

    @property
    def source(self) -> bytes:
        return self.solution.files[self.solution.main]

    @property
    def mute(self) -> bool:
        """It names no contract, perhaps because a syntax error hides its helpers."""
        return b"_pb2" not in self._text and b".proto" not in self._text

    @property
    def set_aside(self) -> bool:
        return bool(_SET_ASIDE.search(str(self.path).lower()))

    def lies_as(self, part: Part) -> bool:
        """In the part's own folder, or under the very name that it asks for."""
        path, wanted = PurePosixPath(str(self.path).lower()), PurePosixPath(part.file.lower())
        if folder := wanted.parent.name:
            return folder in path.parts[:-1] and not self.set_aside
        return path.name == wanted.name or part.name.lower() in path.parts[:-1]


class Finder:
    def __init__(self, folder: Path, parts: Sequence[Part], chosen: Collection[str] = ()) -> None:
        """`chosen` are the files that the instructor has said were meant."""
        self._folder, self._parts, self._chosen = folder, parts, chosen
        self._seen: list[str] = []
        self._unopened: list[str] = []

    def find(self, part: Part) -> Found:
        """Raises NotFound."""
        found = self._fitting(part)
        named = [each for each in found if each.is_named_as(part)]
        rivals = [each for each in found if not (each.set_aside or each in named)]
        # A name settles which was meant, but not that of a Dockerfile or of a file with no code.
        if named and (not rivals or any(not (e.solution.plain or e.mute) for e in named)):
            found = named
        elif rivals:  # A test imports a solution, and is none.
            found = [each for each in found if not each.set_aside or uses_node(each.source)]
        distinct = list({_content(each.solution): each for each in reversed(found)}.values())
        if len(distinct) > 1:
            names = " or ".join(sorted(str(each.path) for each in distinct)[:4])
            raise NotFound("ambiguous", f"the solution could be {names}")
        if distinct:
            same = _content(distinct[0].solution)
            others = (str(each.path) for each in rivals if _content(each.solution) != same)
            return replace(distinct[0], passed_over=tuple(others))
        if self._unopened:
            raise NotFound(
                "refused", f"{self._unopened[0][:200]} is in a format that is not opened"
            )
        seen = ", ".join(self._seen[:5]) + (", …" if len(self._seen) > 5 else "")
        raise NotFound("no-solution", f"no solution among {seen[:300]}" if seen else "no files")

    def _fitting(self, part: Part) -> list[Found]:
        """Each test counts only if some candidate passes it."""
        others = [other for other in self._parts if other is not part]
        found = [each for each in self._candidates if not _anothers(each, part, others)]
        tests: list[Callable[[Found], bool]] = [
            lambda each: str(each.path) in self._chosen,
            lambda each: each.solution.plain or not part.plain_grpc,
            lambda each: each.serves(part.algorithm) or (each.is_named_as(part) and each.mute),
            lambda each: not each.is_starter(part),
        ]
        if any(other.algorithm == part.algorithm for other in others):
            tests.insert(0, lambda each: each.lies_as(part))
        for test in tests:
            found = list(filter(test, found)) or found
        return found

    @cached_property
    def _candidates(self) -> list[Found]:
        found = []
        for count, path in enumerate(self._main_files()):
            if count >= MAX_CANDIDATES:
                raise NotFound("ambiguous", f"over {MAX_CANDIDATES} files could be the solution")
            try:
                solution = read_solution(path)
            except Exception as error:  # Whatever it is, it must not stop the class.
                why = str(error) if isinstance(error, InputError) else f"{path}: {error!r:.200}"
                raise NotFound("refused", why.replace(f"{self._folder}{os.sep}", "")) from None
            main = Path(solution.folder, solution.main).relative_to(self._folder.resolve())
            found.append(Found(PurePosixPath(main.as_posix()), replace(solution, folder="/lab")))
        helpers = {
            each.path.parent / name
            for each in found
            if not (each.solution.plain or each.set_aside)
            for name in each.solution.files
            if name != each.solution.main
        }
        asked = {PurePosixPath(part.file).name.lower() for part in self._parts}
        return [
            each for each in found if each.path.name.lower() in asked or each.path not in helpers
        ]

    def _main_files(self) -> Iterator[Path]:
        stems = tuple(PurePosixPath(part.file).stem.lower() for part in self._parts)
        bases, heirs = set(), {}
        for above, folders, names in os.walk(self._folder):
            folders[:] = sorted(
                n for n in folders if n != "node_modules" and not Entry((n,), "folder").junk
            )
            built = any(name.lower() == DOCKERFILE.lower() for name in names)
            for name in sorted(names):
                path, lower = Path(above, name), name.lower()
                if len(self._seen) <= 5:
                    self._seen.append(path.relative_to(self._folder).as_posix())
                if lower == DOCKERFILE.lower():
                    yield path.parent
                elif lower.endswith(_UNOPENED):
                    self._unopened.append(name)
                elif lower.endswith(".py") and path.is_file() and not name.startswith("._"):
                    with path.open("rb") as file:
                        source = file.read(MAX_SOLUTION_BYTES)
                    if uses_node(source) or (not built and _bare(lower, stems)):
                        bases.add(path.stem.encode())
                        yield path
                    elif not built and _SUBCLASS.search(source):
                        imported = b" ".join(_IMPORT.findall(source))
                        heirs[path] = set(re.findall(rb"\w+", imported))
        # A class may get its Node from a helper.
        yield from (path for path, imports in heirs.items() if imports & bases)


def _bare(name: str, stems: tuple[str, ...]) -> bool:
    """A name that was asked for, but for a number that a browser or platform added."""
    return name[: -len(".py")] in stems or re.sub(r"[-_ ()\d]+\.py$", "", name) in stems


def _anothers(found: Found, part: Part, others: Sequence[Part]) -> bool:
    if found.lies_as(part) and not any(map(found.lies_as, others)):
        return False
    if found.serves(part.algorithm):
        return any(found.lies_as(each) for each in others if each.algorithm == part.algorithm)
    return any(found.serves(each.algorithm) or found.lies_as(each) for each in others)


def _content(solution: Solution) -> tuple[object, ...]:
    def plain(data: bytes) -> bytes:
        return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")

    files = solution.files
    helpers = sorted((name, plain(files[name])) for name in files if name != solution.main)
    return plain(files[solution.main]), *helpers


def found_in(folder: Path, assignment: Assignment) -> dict[str, Found | NotFound]:
    """Finds each part's solution in a student's own folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. An assignment is checked with all its parts.")
    finder = Finder(folder, assignment.parts)
    found: dict[str, Found | NotFound] = {}
    for part in assignment.parts:
        try:
            found[part.name] = finder.find(part)
        except NotFound as problem:
            found[part.name] = problem
    return found
