"""Reads a folder into memory: the files that `docker build` would be given, or a program's."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from partita.model.errors import InputError
from partita.model.limits import MAX_CONTEXT_BYTES, MAX_CONTEXT_FILES
from partita.model.setup import DOCKERFILE, Solution

if TYPE_CHECKING:
    from docker.utils.build import PatternMatcher

_NEVER = (".git", "__pycache__")
_ADVICE = "List what the build does not need in .dockerignore."


def read_context(dockerfile: Path) -> Solution:
    folder = dockerfile.parent.resolve()
    return Solution(str(folder), DOCKERFILE, *read_folder(folder, {DOCKERFILE: dockerfile.name}))


def read_folder(
    folder: Path, always: dict[str, str], skips: Callable[[Path], bool] = lambda entry: False
) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """Returns the files by path, and the paths of the executable ones.

    `always` has the files to take even if they are ignored: each new name, with that on disk.
    """
    paths = {name: _inside(folder / found, folder) for name, found in always.items()}
    size = sum(path.stat().st_size for path in paths.values())
    taken = {found.lower() for found in (*always, *always.values())}
    for count, (name, path) in enumerate(_walk(folder, _ignored(folder), skips, (folder,))):
        if path.is_file() and name.lower() not in taken:
            paths[name] = path
            size += path.stat().st_size
        if size > MAX_CONTEXT_BYTES:
            limit = f"{MAX_CONTEXT_BYTES >> 20} MiB"
            raise InputError(f"{folder} has more than {limit}, counting up to {name}. {_ADVICE}")
        if count >= MAX_CONTEXT_FILES:
            raise InputError(f"{folder} has more than {MAX_CONTEXT_FILES:,} files. {_ADVICE}")
    files = {name: path.read_bytes() for name, path in sorted(paths.items())}
    # Windows has no such bit, and there Docker itself makes every file executable.
    executables = (n for n in files if os.name == "nt" or paths[n].stat().st_mode & stat.S_IXUSR)
    return files, tuple(executables)


def _ignored(folder: Path) -> PatternMatcher | None:
    if not (file := folder / ".dockerignore").is_file():
        return None
    from docker.utils.build import PatternMatcher  # Docker's SDK is slow to import.

    lines = map(str.strip, file.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    matcher = PatternMatcher([line for line in lines if line and not line.startswith("#")])
    try:
        matcher.matches("/".join("a" * 40))  # type: ignore[arg-type]
    except re.error as error:
        raise InputError(f"{file} has a pattern that makes no sense: {error.msg}.") from None
    return matcher


def _walk(
    folder: Path,
    ignored: PatternMatcher | None,
    skips: Callable[[Path], bool],
    above: tuple[Path, ...],
    prefix: str = "",
) -> Iterator[tuple[str, Path]]:
    """Yields the name and path of everything below the last folder of `above`.

    It follows links, since a solution holds only files.
    """
    for entry in sorted(above[-1].iterdir()):
        name = prefix + entry.name
        if entry.name in _NEVER or name == "runs" or skips(entry):
            continue
        if (
            ignored
            and ignored.matches(name)  # type: ignore[arg-type]  # The stubs ask for a path.
            and not (entry.is_dir() and _may_keep_part(ignored, name))
        ):
            continue
        path = _inside(entry, folder)
        if path in above:
            raise InputError(f"{entry} is a link to a folder that holds it. {_ADVICE}")
        yield name, path
        if path.is_dir():
            yield from _walk(folder, ignored, skips, (*above, path), f"{name}/")


def _may_keep_part(ignored: PatternMatcher, name: str) -> bool:
    kept = (pattern.cleaned_pattern for pattern in ignored.patterns if pattern.exclusion)
    return any(pattern.startswith((f"{name}/", "*")) for pattern in kept)


def _inside(path: Path, folder: Path) -> Path:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(folder):
        raise InputError(
            f"{path} is a link that leaves the solution's folder. "
            "Put a copy in its place, or list it in .dockerignore."
        )
    return target
