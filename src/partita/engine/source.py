"""Reads a solution from disk: a Node with its helpers and data files, or a Dockerfile's folder."""

import ast
import os
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from partita.engine.named_files import Names
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.limits import MAX_SOLUTION_BYTES
from partita.model.setup import DOCKERFILE, Solution

_SOLUTION = "solution.py"
# Not the syntax tree, so that a Node with a syntax error is still a Node.
_USES_NODE = re.compile(
    rb"^[ \t]*from +partita(\.node\.base)? +import\b *(\*|(\([^)]{0,500}|.*)\bNode\b)"
    rb"|^[ \t]*class .*\bpartita\.Node\b|^[ \t]*import +partita +as\b",
    re.MULTILINE,
)
_MOST_ROUNDS = 5
"""Of helpers that only a string in another helper names."""
_MOST_LINES = 5_000
"""That are read of a file which does not parse."""
_UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)
_DOCSTRING = re.compile(r"""("{3}|'{3}).*?\1""", re.DOTALL)
_LONG_IMPORT = re.compile(r"\bfrom +[\w.]{1,200} +import *\([^)]{0,2000}\)")
_STRING = re.compile(r"""(?=(["'])([^"'\n]{1,300})\1)""")
_COMMENT = re.compile(r"(?<!\S)#.*")


def read_solution(path: Path) -> Solution:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give a .py file, or a folder with solution.py or a Dockerfile."
        )
    if path.is_dir():
        main, dockerfile = _named(path, _SOLUTION), _named(path, DOCKERFILE)
    elif path.name.lower() == DOCKERFILE.lower():
        main, dockerfile = None, path
    elif path.suffix.lower() == ".py":
        beside = path.name.lower() == _SOLUTION
        main, dockerfile = path, _named(path.parent, DOCKERFILE) if beside else None
    else:
        raise InputError(f"{path} is not a solution. Give a .py file, a Dockerfile, or its folder.")

    if main:
        solution = _read_node(main, path)
        if not dockerfile or any(map(uses_node, solution.files.values())):
            return solution
    if not dockerfile:
        raise InputError(
            f"{path} has no solution.py and no Dockerfile. "
            "Name the file, or start with `partita new`."
        )
    from partita.engine.build_context import read_context  # It imports Docker's SDK, which is slow.

    return read_context(dockerfile)


def read_reference(algorithm: Algorithm) -> Solution:
    if not algorithm.reference.exists():
        raise InputError(
            f"this installation is for students, and has no reference for {algorithm.name}. "
            "Give your own solution's path: to `check` after the name, and else with --impl."
        )
    return read_solution(algorithm.reference)


def uses_node(source: bytes) -> bool:
    return bool(_USES_NODE.search(source.removeprefix(BOM_UTF8)))


def may_ask_late(solution: Solution) -> bool:
    """Whether it could ask for a module or a file in only some of its runs."""
    trees = {name: _parse(data) for name, data in solution.files.items() if name.endswith(".py")}
    nested = (node for tree in trees.values() for node in ast.walk(tree) if node not in tree.body)
    imports_late = any(isinstance(node, ast.Import | ast.ImportFrom) for node in nested)
    return imports_late or Names(trees.items()).uses_files


def _read_node(main: Path, path: Path) -> Solution:
    """The main file, the modules that it imports, and the files that their strings name."""
    folder, modules = main.parent, _Modules(main.parent, path)
    modules.add([main.name], [])
    for _ in range(_MOST_ROUNDS):
        known = len(modules.files)
        homes = {posixpath.dirname(name) for name in modules.files}
        named, on_path = Names(modules.trees.items()).search(folder, homes)
        if named or on_path:
            modules.add([*modules.files, *(n for n in named if n.endswith(".py"))], on_path)
        if len(modules.files) == known:
            break

    files, size = modules.files, modules.size
    for name in named:
        with suppress(OSError):  # A node that opens it is told that it is missing.
            if name not in files and size + (folder / name).stat().st_size <= MAX_SOLUTION_BYTES:
                files[name] = (folder / name).read_bytes()
                size += len(files[name])
    return Solution(str(folder.resolve()), main.name, files)


class _Modules:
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
        self.trees[name] = _parse(self.files[name])
        return True


def _parse(source: bytes) -> ast.Module:
    """The syntax tree or, failing that, what each line gives of imports, strings and names.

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


def _named(folder: Path, name: str) -> Path | None:
    found = sorted(f for f in folder.iterdir() if f.name.lower() == name.lower() and f.is_file())
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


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
    """`from package import *` imports the modules that the package lists in `__all__`."""
    return isinstance(target, ast.Name) and target.id == "__all__"
