"""Finds which of a student's files is the solution to a part. It never guesses between two."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from partita.engine.program_source import is_server
from partita.engine.source import read_solution, uses_harness, uses_node
from partita.grading.archives import Entry
from partita.grading.assignment import Assignment
from partita.grading.found import FOLDER, Found, NotFound, lies_in_folder_of
from partita.grading.part import Part
from partita.grading.program_finder import ProgramFinder
from partita.grading.program_names import SOURCE, is_program_file
from partita.model.errors import InputError
from partita.model.limits import MAX_CANDIDATES, MAX_SOLUTION_BYTES
from partita.model.setup import DOCKERFILE

_SUBCLASS = re.compile(rb"^class +\w+\(\w", re.MULTILINE)
_IMPORT = re.compile(rb"^(?:from|import) .*", re.MULTILINE)
_UNOPENED = (".rar", ".7z", ".xz", ".bz2", ".gz", ".zst", ".ipynb", ".py.txt")


class SolutionFinder:
    def __init__(self, folder: Path, parts: Sequence[Part], chosen: Collection[str] = ()) -> None:
        """`chosen` are the files that the instructor has said were meant."""
        self._folder, self._parts, self._chosen = folder, parts, chosen
        self._seen: list[str] = []
        self._unopened: list[str] = []
        self._programs = ProgramFinder(folder)

    def find(self, part: Part) -> Found:
        """Returns the part's solution. Raises NotFound."""
        found = self._fitting(part)
        named = [each for each in found if each.is_named_as(part)]
        rivals = [each for each in found if not (each.set_aside or each in named)]
        # A name settles which was meant, but not that of a Dockerfile or of a file with no code.
        if named and (not rivals or any(not (e.is_folder or e.names_no_contract) for e in named)):
            found = named
        elif rivals:  # A test imports a solution, and is none.
            found = [each for each in found if not each.set_aside or uses_node(each.source)]
        distinct = list({each.content: each for each in reversed(found)}.values())
        if len(distinct) > 1:
            names = " or ".join(sorted(str(each.path) for each in distinct)[:4])
            raise NotFound("ambiguous", f"the solution could be {names}")
        if not (distinct and (distinct[0].is_folder or _is_node(distinct[0]))):
            self._refuse_stray_program(part)
        if distinct:
            same = distinct[0].content
            others = (str(each.path) for each in rivals if each.content != same)
            return replace(distinct[0], passed_over=(*distinct[0].passed_over, *others))
        if self._unopened:
            raise NotFound(
                "refused", f"{self._unopened[0][:200]} is in a format that is not opened"
            )
        seen = ", ".join(self._seen[:5]) + (", …" if len(self._seen) > 5 else "")
        raise NotFound("no-solution", f"no solution among {seen[:300]}" if seen else "no files")

    def _refuse_stray_program(self, part: Part) -> None:
        """Raises NotFound if there is a program that nothing says how to start. It is no 0."""
        others = [other for other in self._parts if other is not part]
        strays = self._programs.servers()
        if part.has_command and not (strays or others):
            strays = self._programs.sources()
        for other in others:
            taken = [each for each in self._fitting(other) if each.is_folder]
            strays = [path for path in strays if not _belongs(path, other, taken)]
        if strays:
            needed, stray = self._programs.needed(part), str(strays[0])[:200]
            if not part.has_command:
                raise NotFound("ambiguous", f"no partita.yaml says how to start {stray}")
            wanted = needed[0] if needed else "its files"
            raise NotFound("ambiguous", f"the command needs {wanted}, but there is only {stray}")

    def _fitting(self, part: Part) -> list[Found]:
        """Narrows the candidates by a row of tests, each of which counts only if one passes it."""
        others = [other for other in self._parts if other is not part]
        found = self._candidates_for(part, others)
        tests: list[Callable[[Found], bool]] = [
            lambda each: str(each.path) in self._chosen,
            lambda each: each.is_folder or not part.needs_grpc,
            lambda each: each.serves(part) or (each.is_named_as(part) and each.names_no_contract),
            lambda each: not each.is_starter(part),
        ]
        if any(other.algorithm == part.algorithm for other in others):
            tests.insert(0, lambda each: each.lies_as(part))
        elif others:
            tests.append(lambda each: bool(each.solution.program) and each.lies_as(part))
        for test in tests:
            found = list(filter(test, found)) or found
        return found

    def _candidates_for(self, part: Part, others: Sequence[Part]) -> list[Found]:
        if part.has_command:
            needed = self._programs.needed
            alike = [other for other in others if needed(other)[:1] in ([], needed(part)[:1])]
            programs = self._programs.for_command(part, self._chosen)
            if programs := [
                each for each in programs if not _is_for_another_part(each, part, alike)
            ]:
                return programs
        found = [each for each in self._candidates if not _is_for_another_part(each, part, others)]
        if part.has_command:
            # The submission's own `build` may make the file that the command runs.
            is_built = not any(map(SOURCE.fullmatch, self._programs.needed(part)))
            return [e for e in found if (e.solution.program and is_built) or _is_node(e)]
        if part.wants_program:
            return [self._as_program(each, part) for each in found]
        return found

    def _as_program(self, found: Found, part: Part) -> Found:
        """Takes a Dockerfile for an ordinary program's, unless it uses the harness's timers."""
        if not found.solution.plain:
            return found
        if part.program is None and not part.adapter and uses_harness(found.solution):
            return found
        return self._programs.with_dockerfile(found.home)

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
            inside = PurePosixPath(main.as_posix())
            found.append(Found(inside, replace(solution, folder=FOLDER), inside.parent))
        helpers = {
            each.path.parent / name
            for each in found
            if not (each.solution.plain or each.set_aside)
            for name in each.solution.files
            if name != each.solution.main
        }
        asked = {PurePosixPath(part.file).name.lower() for part in self._parts}
        found = [e for e in found if e.path.name.lower() in asked or e.path not in helpers]
        return found + self._programs.with_own_file()

    def _main_files(self) -> Iterator[Path]:
        stems = tuple(PurePosixPath(part.file).stem.lower() for part in self._parts)
        bases, subclassers, programs = set(), {}, set()
        for above, folders, names in os.walk(self._folder):
            folders[:] = sorted(
                n for n in folders if n != "node_modules" and not Entry((n,), "folder").junk
            )
            if any(map(is_program_file, names)):
                programs.add(Path(above))
            in_program = any(map(Path(above).is_relative_to, programs))
            built = in_program or any(name.lower() == DOCKERFILE.lower() for name in names)
            for name in sorted(names):
                path, lower = Path(above, name), name.lower()
                if len(self._seen) <= 5:
                    self._seen.append(path.relative_to(self._folder).as_posix())
                if lower == DOCKERFILE.lower() and not in_program:
                    yield path.parent
                elif lower.endswith(_UNOPENED):
                    self._unopened.append(name)
                elif lower.endswith(".py") and path.is_file() and not name.startswith("._"):
                    with path.open("rb") as file:
                        source = file.read(MAX_SOLUTION_BYTES)
                    is_program = built or is_server(source)
                    if uses_node(source) or (not is_program and _has_asked_name(lower, stems)):
                        bases.add(path.stem.encode())
                        yield path
                    elif not is_program and _SUBCLASS.search(source):
                        imported = b" ".join(_IMPORT.findall(source))
                        subclassers[path] = set(re.findall(rb"\w+", imported))
        # A class may get its Node from a helper.
        yield from (path for path, imports in subclassers.items() if imports & bases)


def _is_node(found: Found) -> bool:
    return any(map(uses_node, found.solution.files.values()))


def _has_asked_name(name: str, stems: tuple[str, ...]) -> bool:
    """Whether a part asks for this name, but for a number that a platform added."""
    return name[: -len(".py")] in stems or re.sub(r"[-_ ()\d]+\.py$", "", name) in stems


def _is_for_another_part(found: Found, part: Part, others: Sequence[Part]) -> bool:
    if found.lies_as(part) and not any(map(found.lies_as, others)):
        return False
    if found.serves(part):
        if found.solution.program:
            return any(found.lies_as(each) and found.serves(each) for each in others)
        return any(found.lies_as(each) for each in others if each.algorithm == part.algorithm)
    return any(found.serves(each) or found.lies_as(each) for each in others)


def _belongs(path: PurePosixPath, part: Part, found: Sequence[Found]) -> bool:
    """Says whether a source file is that part's, given the programs that were found for it."""
    return lies_in_folder_of(part, path) or any(
        path == each.path if SOURCE.fullmatch(each.path.name) else path.is_relative_to(each.home)
        for each in found
    )


def found_in(folder: Path, assignment: Assignment) -> dict[str, Found | NotFound]:
    """Finds each part's solution in a student's own folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. An assignment is checked with all its parts.")
    finder = SolutionFinder(folder, assignment.parts)
    found: dict[str, Found | NotFound] = {}
    for part in assignment.parts:
        try:
            found[part.name] = finder.find(part)
        except NotFound as problem:
            found[part.name] = problem
    return found
