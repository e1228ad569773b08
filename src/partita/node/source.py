"""Reads a solution from disk: its main file, and the helpers that it imports."""

import ast
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from partita.model.errors import InputError
from partita.model.limits import MAX_SOLUTION_BYTES
from partita.model.setup import Solution


def read_solution(path: Path) -> Solution:
    main = _main_file(path)
    folder, files, size = main.parent, {}, 0
    wanted = [main.name]
    while wanted:
        name = wanted.pop()
        if name in files or not (folder / name).is_file():
            continue
        size += (folder / name).stat().st_size
        if size > MAX_SOLUTION_BYTES:
            raise InputError(f"{path} has more than {MAX_SOLUTION_BYTES >> 20} MiB of source.")
        files[name] = (folder / name).read_bytes()
        for module in _imports(files[name], PurePosixPath(name).parent.parts):
            for end in range(1, len(module) + 1):
                stem = "/".join(module[:end])
                wanted += [f"{stem}.py", f"{stem}/__init__.py"]
    return Solution(str(folder.resolve()), main.name, files)


def _main_file(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a .py file, or a folder with solution.py.")
    if not path.is_dir():
        if path.suffix.lower() != ".py":
            raise InputError(f"{path} is not a solution. Give a .py file, or its folder.")
        return path
    found = sorted(file for file in path.iterdir() if file.name.lower() == "solution.py")
    if len(found) > 1:
        raise InputError(f"{path} has both {found[0].name} and {found[1].name}. Name one of them.")
    if not found:
        raise InputError(f"{path} has no solution.py. Name the file, or start with `partita new`.")
    return found[0]


def _imports(source: bytes, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # The loader reports it, as the solution's failure.
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            base = package[: len(package) + 1 - statement.level] if statement.level else ()
            base += tuple(statement.module.split(".")) if statement.module else ()
            yield from ((*base, alias.name) for alias in statement.names)
