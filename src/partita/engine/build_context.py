"""Reads a Dockerfile's folder: the files that `docker build` would be given."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from docker.utils.build import PatternMatcher

from partita.model.errors import InputError
from partita.model.limits import MAX_CONTEXT_BYTES, MAX_CONTEXT_FILES
from partita.model.setup import DOCKERFILE, Solution

_NEVER = (".git", "__pycache__")
_ADVICE = "List what the build does not need in .dockerignore."


def read_context(dockerfile: Path) -> Solution:
    folder = dockerfile.parent.resolve()
    paths = {DOCKERFILE: _inside(folder / dockerfile.name, folder)}
    size = paths[DOCKERFILE].stat().st_size
    for count, (name, path) in enumerate(_walk(folder, _ignored(folder), (folder,))):
        if path.is_file() and name.lower() != DOCKERFILE.lower():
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
    return Solution(str(folder), DOCKERFILE, files, tuple(executables))


def _ignored(folder: Path) -> PatternMatcher:
    file = folder / ".dockerignore"
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    lines = map(str.strip, text.splitlines())
    matcher = PatternMatcher([line for line in lines if line and not line.startswith("#")])
    try:
        matcher.matches("/".join("a" * 40))  # type: ignore[arg-type]
    except re.error as error:
        raise InputError(f"{file} has a pattern that makes no sense: {error.msg}.") from None
    return matcher


def _walk(
    folder: Path, ignored: PatternMatcher, above: tuple[Path, ...], prefix: str = ""
) -> Iterator[tuple[str, Path]]:
    """Follows links, since a solution holds only files. `above` ends with the folder to list."""
    for entry in sorted(above[-1].iterdir()):
        name = prefix + entry.name
        if entry.name in _NEVER or name == "runs":
            continue
        left_out = ignored.matches(name)  # type: ignore[arg-type]  # The stubs ask for a path.
        if left_out and not (entry.is_dir() and _may_keep_part(ignored, name)):
            continue
        path = _inside(entry, folder)
        if path in above:
            raise InputError(f"{entry} is a link to a folder that holds it. {_ADVICE}")
        yield name, path
        if path.is_dir():
            yield from _walk(folder, ignored, (*above, path), f"{name}/")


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
