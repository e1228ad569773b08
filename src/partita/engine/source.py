"""Reads a solution from disk: a Node with its files, an ordinary program, or a Dockerfile's."""

import ast
import posixpath
import re
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

from partita.engine.build_context import read_context
from partita.engine.imports import Modules, parse
from partita.engine.named_files import Names
from partita.engine.program_source import is_server, program_file, read_program, what_to_write
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.limits import MAX_SOLUTION_BYTES
from partita.model.program import PROGRAM_FILE, PROGRAM_FILES, ProgramKeys
from partita.model.setup import DOCKERFILE, Solution

_SOLUTION = "solution.py"
# Not the syntax tree, so that a Node with a syntax error is still a Node.
_USES_NODE = re.compile(
    rb"^[ \t]*from +partita(\.node\.base)? +import\b *(\*|(\([^)]{0,500}|.*)\bNode\b)"
    rb"|^[ \t]*class .*\bpartita\.Node\b|^[ \t]*import +partita +as\b",
    re.MULTILINE,
)
_MOST_ROUNDS = 5
"""How far to follow helpers that only a string in another helper names."""


def read_solution(
    path: Path,
    given: ProgramKeys | None = None,
    algorithm: Algorithm | None = None,
    *,
    trusted: bool = False,
    own_protocol: bool = False,
) -> Solution:
    """Reads the solution at `path`. The other arguments are those of `read_program`.

    With `given` keys it is an ordinary program, whatever files it has. Under `own_protocol`, so is
    a Dockerfile's folder that does not use the harness's timers.
    """
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give a .py file, "
            "or a folder with solution.py, partita.yaml or a Dockerfile."
        )
    folder = path if path.is_dir() else path.parent
    if given or is_program(path):
        return read_program(folder, given, algorithm, trusted=trusted)

    if path.is_dir():
        main, dockerfile = _named(path, _SOLUTION), _named(path, DOCKERFILE)
    elif path.name.lower() == DOCKERFILE.lower():
        main, dockerfile = None, path
    elif path.suffix.lower() == ".py":
        beside = path.name.lower() == _SOLUTION
        main, dockerfile = path, _named(path.parent, DOCKERFILE) if beside else None
    else:
        raise InputError(
            f"{path} is not a solution. Give a .py file, a Dockerfile, partita.yaml, or its folder."
        )

    if main:
        solution = _read_node(main, path)
        if any(map(uses_node, solution.files.values())):
            return solution
        if not dockerfile:
            if own_protocol or is_server(solution.files[solution.main]):
                raise InputError(
                    f"{main} is no Node, and there is no {PROGRAM_FILE} beside it. "
                    + what_to_write(solution.files)
                )
            return solution
    if not dockerfile:
        raise InputError(
            f"{path} has no solution.py and no Dockerfile or {PROGRAM_FILE}. "
            + _advice(path, own_protocol)
        )
    solution = read_context(dockerfile)
    if own_protocol and not uses_harness(solution):
        return read_program(folder, None, algorithm)
    return solution


def _advice(folder: Path, own_protocol: bool) -> str:
    """Says what to do about a folder that holds no solution."""
    scripts = {file.name: file.read_bytes() for file in folder.glob("*.py") if file.is_file()}
    has_protos = any(folder.glob("*.proto")) or any(folder.glob("*/*.proto"))
    if own_protocol or has_protos or any(map(is_server, scripts.values())):
        return what_to_write(scripts)
    return "Name the file, or start with `partita new`."


def is_program(path: Path) -> bool:
    """Whether a partita.yaml describes the path: its folder, or a file in it that is no Node."""
    if not path.exists():
        return False
    folder = path if path.is_dir() else path.parent
    if path.name.lower() in PROGRAM_FILES and path.is_file():
        return True
    if not program_file(entry.name for entry in folder.iterdir() if entry.is_file()):
        return False
    if path.is_file() and path.suffix.lower() == ".py":
        return not any(map(uses_node, _read_node(path, path).files.values()))
    return True


def read_reference(algorithm: Algorithm) -> Solution:
    if not algorithm.reference.exists():
        raise InputError(
            f"there is no reference for {algorithm.name} at {algorithm.reference}. "
            "Students get none. "
            "Give your own solution's path: to `check` after the name, and else with --impl."
        )
    return read_solution(algorithm.reference)


def grpc_reference(algorithm: Algorithm) -> Path | None:
    """The folder in which the reference also exists as an ordinary gRPC service, if any."""
    folder = algorithm.reference.with_name(f"{algorithm.reference.stem}_grpc")
    return folder if (folder / PROGRAM_FILE).is_file() else None


def uses_node(source: bytes) -> bool:
    return bool(_USES_NODE.search(source.removeprefix(BOM_UTF8)))


def uses_harness(solution: Solution) -> bool:
    """Whether a Dockerfile's folder keeps to the Boot and SetTimer contract."""
    return any(b"SetTimer" in data and b"Harness" in data for data in solution.files.values())


def may_ask_late(solution: Solution) -> bool:
    """Whether it could ask for a module or a file in only some of its runs."""
    trees = {name: parse(data) for name, data in solution.files.items() if name.endswith(".py")}
    nested = (node for tree in trees.values() for node in ast.walk(tree) if node not in tree.body)
    imports_late = any(isinstance(node, ast.Import | ast.ImportFrom) for node in nested)
    return imports_late or Names(trees.items()).uses_files


def _read_node(main: Path, path: Path) -> Solution:
    """Reads the main file, the modules that it imports, and the files that their strings name."""
    folder, modules = main.parent, Modules(main.parent, path)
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


def _named(folder: Path, name: str) -> Path | None:
    found = sorted(f for f in folder.iterdir() if f.name.lower() == name.lower() and f.is_file())
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None
