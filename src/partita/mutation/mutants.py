"""Makes a solution's mutants, takes a sample of them, and saves one as files."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import unified_diff
from pathlib import Path
from types import CodeType

from partita.model.digest import digest
from partita.model.setup import Solution
from partita.mutation.operators import OPERATORS
from partita.mutation.source import Source

_TEST_OR_GENERATED = re.compile(r"(^|/)(tests?/|test_|conftest\.py$)|_(test|pb2|pb2_grpc)\.py$")


@dataclass(frozen=True, slots=True)
class Mutant:
    """One small change to one file of a solution."""

    number: int
    """Its place among all of the solution's mutants, which no sample changes."""
    operator: str
    file: str
    line: int
    source: Source
    text: str
    """The whole file after the change."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def diff(self) -> str:
        old, new = self.source.text.split("\n"), self.text.split("\n")
        return "\n".join(unified_diff(old, new, self.file, self.file, n=2, lineterm=""))

    def applied_to(self, solution: Solution) -> Solution:
        data = self.text.encode(self.source.encoding)
        return replace(solution, files={**solution.files, self.file: data})

    def save(self, solution: Solution, out: Path) -> Path:
        """Writes the changed solution into a new folder, and returns the path to give `check`."""
        folder = out / f"{self.number}-{self.operator}"
        for name, data in self.applied_to(solution).files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        for name in solution.executables:
            (folder / name).chmod(0o755)
        return folder if solution.program else folder / solution.main


def mutants_of(solution: Solution) -> list[Mutant]:
    """Returns every mutant, in the order of files and lines."""
    mutants: list[Mutant] = []
    with warnings.catch_warnings(action="ignore"):  # The compiler warns of `x is not 1` and such.
        for file, source in _sources(solution):
            for line, operator, text in sorted(_distinct_changes(source)):
                mutants.append(Mutant(len(mutants) + 1, operator, file, line, source, text))
    return mutants


def sample(mutants: list[Mutant], count: int | None, seed: int) -> list[Mutant]:
    """Returns `count` of the mutants, in order. A larger sample contains each smaller one."""
    shuffled = sorted(mutants, key=lambda mutant: digest([str(seed), str(mutant.number)]))
    return sorted(shuffled[:count], key=lambda mutant: mutant.number)


def _sources(solution: Solution) -> Iterator[tuple[str, Source]]:
    for name, data in sorted(solution.files.items()):
        if name.endswith(".py") and (name == solution.main or not _TEST_OR_GENERATED.search(name)):
            try:
                yield name, Source(data)
            except (SyntaxError, ValueError):  # If the solution needs the file, its check says so.
                continue


def _distinct_changes(source: Source) -> Iterator[tuple[int, str, str]]:
    """Yields the line, operator and text of each change that compiles to new bytecode."""
    nodes = list(source.nodes())
    seen = {None, _bytecode(source.text)}
    for name, operator in OPERATORS.items():
        for node in nodes:
            for edits in operator(source, node):
                text = source.edited(edits)
                if (bytecode := _bytecode(text)) not in seen:
                    seen.add(bytecode)
                    yield node.lineno, name, text


def _bytecode(text: str) -> object:
    """Returns what the text compiles to, without line numbers, or None if it does not compile."""
    try:
        return _without_lines(compile(text, "", "exec", dont_inherit=True))
    except SyntaxError:
        return None


def _without_lines(value: object) -> object:
    if not isinstance(value, CodeType):
        return repr(value)  # Unlike the values, this tells 1 from True.
    return value.co_code, value.co_names, tuple(map(_without_lines, value.co_consts))
