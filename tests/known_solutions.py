"""The wrong solutions in tests/mutants/ and the right ones in tests/solutions/.

Each is a `.patch` on its algorithm's reference, or a whole `.py` file if it is built another way.
A patch begins, and a file's docstring reads, like this:

    A Final leaves the clock as it is.

    Breaks: total-order or validity     a mutant's: a check must name one of these properties
    Stage: reordered                    optional: the stage that catches it, if not the first
    Base: read_index                    optional: patch this file of tests/solutions/ instead

To write one out for `partita check`: python -m tests.known_solutions lcr/stays_asleep FOLDER
"""

import argparse
import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from partita.engine.source import read_solution
from partita.problems import find
from tests.patches import StalePatch, apply_diff

MUTANTS = Path(__file__).parent / "mutants"
SOLUTIONS = Path(__file__).parent / "solutions"
_DIFF_START = re.compile(r"^(?=diff --git |--- )", re.MULTILINE)


@dataclass(frozen=True, order=True)
class KnownSolution:
    path: Path

    def __str__(self):
        return f"{self.algorithm}/{self.path.stem}"

    @property
    def algorithm(self):
        return self.path.parent.name

    @property
    def is_patch(self):
        return self.path.suffix == ".patch"

    @property
    def breaks(self):
        return set(self._field("Breaks").split(" or ")) - {""}

    @property
    def stage(self):
        return self._field("Stage") or None

    def read(self):
        if not self.is_patch:
            return read_solution(self.path)
        if base := self._field("Base"):
            original = right_solution(f"{self.algorithm}/{base}").read()
        else:
            original = _reference(self.algorithm)
        text = self.path.read_text(encoding="utf-8")
        try:
            return apply_diff(original, text.removeprefix(self._header()))
        except StalePatch as error:
            raise StalePatch(f"{self.path} no longer applies: {error}") from None

    def save(self, folder=None):
        """Writes its files into a folder, by default a new one here, and returns the main one."""
        solution, folder = self.read(), Path(folder or self.path.stem).resolve()
        for name, data in solution.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder / solution.main

    def _header(self):
        text = self.path.read_text(encoding="utf-8")
        if self.is_patch:
            return _DIFF_START.split(text)[0]
        return ast.get_docstring(ast.parse(text)) or ""

    def _field(self, name):
        found = re.search(rf"^{name}: (.+)$", self._header(), re.MULTILINE)
        return found[1] if found else ""


@cache
def _reference(algorithm):
    return read_solution(find(algorithm).reference)


def _matching(folder, pattern):
    paths = sorted(folder.glob(f"{pattern}.*"))
    return [KnownSolution(path) for path in paths if path.suffix in (".patch", ".py")]


def _named(folder, name):
    found = _matching(folder, name)
    if len(found) != 1:
        raise LookupError(f"{folder} has {len(found)} solutions named {name}")
    return found[0]


def mutants(algorithm="*", name="*"):
    return _matching(MUTANTS, f"{algorithm}/{name}")


def right_solutions(algorithm="*"):
    return _matching(SOLUTIONS, f"{algorithm}/*")


def mutant(name):
    """Returns the wrong solution with a name like `lcr/stays_asleep`."""
    return _named(MUTANTS, name)


def right_solution(name):
    return _named(SOLUTIONS, name)


def main():
    parser = argparse.ArgumentParser(description="Writes out a known solution, and says where.")
    parser.add_argument("name", help="such as lcr/stays_asleep")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    found = _matching(MUTANTS, options.name) + _matching(SOLUTIONS, options.name)
    if len(found) != 1:
        parser.error(f"{len(found)} solutions are named {options.name}")
    print(found[0].save(options.folder))


if __name__ == "__main__":
    main()
