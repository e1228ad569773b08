"""Reads Python files and follows their imports, without running them."""

import ast
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from partita.model.errors import InputError
from partita.model.limits import MAX_SOLUTION_BYTES

_MOST_LINES = 5_000
"""How many lines are read of a file that does not parse."""
_UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)
_DOCSTRING = re.compile(r"""("{3}|'{3}).*?\1""", re.DOTALL)
_LONG_IMPORT = re.compile(r"\bfrom +[\w.]{1,200} +import *\([^)]{0,2000}\)")
_STRING = re.compile(r"""(?=(["'])([^"'\n]{1,300})\1)""")
_COMMENT = re.compile(r"(?<!\S)#.*")


class Modules:
    """The source files of a solution that have been read so far."""

    def __init__(self, folder: Path, given: Path) -> None:
        self._folder, self._given = folder, given
        self.files: dict[str, bytes] = {}
        self.trees: dict[str, ast.Module] = {}
        self.size = 0

    def add(self, wanted: list[str], on_path: list[str]) -> None:
        """Reads those files and all that they import, from the folders `on_path` too."""
        tried = set()
        while wanted:
            if (name := wanted.pop()) not in tried:
                tried.add(name)
                if name in self.files or self._read(name):
                    package = PurePosixPath(name).parent.parts
                    wanted += _imported_files(self.trees[name], package, on_path)

    def _read(self, name: str) -> bool:
        if not os.path.isfile(file := self._folder / name):  # noqa: PTH113  (It may be too long.)
            return False
        self.size += file.stat().st_size
        if self.size > MAX_SOLUTION_BYTES:
            limit_mib = MAX_SOLUTION_BYTES >> 20
            raise InputError(f"{self._given} has more than {limit_mib} MiB of source.")
        self.files[name] = file.read_bytes()
        self.trees[name] = parse(self.files[name])
        return True


def parse(source: bytes) -> ast.Module:
    """Returns the syntax tree or, failing that, the imports, strings and names of each line.

    The file may be written for a newer Python than this one. If it is wrong, the loader says so.
    """
    with suppress(*_UNPARSED):
        return ast.parse(source)
    text = _DOCSTRING.sub("", source.decode("utf-8-sig", "replace"))
    lines = [*_LONG_IMPORT.findall(text), *map(str.strip, text.splitlines()[:_MOST_LINES])]
    return ast.Module([statement for line in lines for statement in _parse_line(line)], [])


def _parse_line(line: str) -> list[ast.stmt]:
    for attempt in (line, f"{line} pass"):
        with suppress(*_UNPARSED):
            return ast.parse(attempt).body
    code = _COMMENT.sub("", line)
    parts: list[ast.expr] = [ast.Constant(found) for _, found in _STRING.findall(code)]
    parts += [ast.Name(word, ast.Load()) for word in re.findall(r"\w+", code)]
    if "sys.path" in code:
        parts.append(ast.Attribute(ast.Name("sys", ast.Load()), "path", ast.Load()))
    return [ast.Expr(ast.Tuple(parts, ast.Load()))]


def _imported_files(
    tree: ast.Module, package: tuple[str, ...], on_path: list[str]
) -> Iterator[str]:
    """The files that a module's import statements could mean."""
    for module in _imports(tree, package):
        for root in ("", *on_path):
            for end in range(1, len(module) + 1):
                stem = posixpath.join(root, *module[:end])
                yield from (f"{stem}.py", f"{stem}/__init__.py")


def _imports(tree: ast.Module, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            base = package[: len(package) + 1 - statement.level] if statement.level else ()
            base += tuple(statement.module.split(".")) if statement.module else ()
            yield from ((*base, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.Assign) and _is_all(statement.targets[0]):
            listed = (each for each in ast.walk(statement.value) if isinstance(each, ast.Constant))
            yield from ((*package, str(e.value)) for e in listed if str(e.value).isidentifier())


def _is_all(target: ast.expr) -> bool:
    """Whether it is `__all__`, whose modules `from package import *` imports."""
    return isinstance(target, ast.Name) and target.id == "__all__"
