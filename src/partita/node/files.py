"""Gives each boot of each node files of its own, which are alike on every backend.

A node sees its solution in /lab, an empty /tmp and an empty home. These are in a scratch folder,
and `file_calls` redirects paths there. Only Python's libraries and a few devices are the machine's.
"""

from __future__ import annotations

import io
import os
import posixpath
import shutil
import sys
import zoneinfo
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import local
from typing import Any
from weakref import WeakSet

from partita.node import ambient
from partita.node.program import FOLDER, Program

HOME = "/home/partita"
SCRATCH_VARIABLE = "PARTITA_SCRATCH"
"""Names the scratch folder, for a launcher that removes it after killing the process."""

_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", os.devnull)
_LIBRARIES = (*filter(None, sys.path), str(Path(__file__).parents[1]), *zoneinfo.TZPATH, "/proc")
_REAL_HOME = os.path.expanduser("~")  # noqa: PTH111
_SCRATCH = Path(
    os.environ.get(SCRATCH_VARIABLE)
    or Path(os.environ.get("TMPDIR", "/tmp"), f"partita-{os.urandom(6).hex()}")
).absolute()
_UNCHANGED = _SCRATCH / "unchanged"

_by_node: dict[ambient.RunningNode, NodeFiles] = {}
_unchanged_for: Program | None = None
"""The program whose files are in the folder that nodes share until they first write."""


class _Redirection(local):
    paused = False


_redirection = _Redirection()


def of_current_node() -> NodeFiles | None:
    """Returns the running node's files, or None if paths are not being redirected."""
    runtime = ambient.current
    if runtime is None or _redirection.paused:
        return None
    if runtime not in _by_node:
        _by_node[runtime] = NodeFiles(runtime.program, new_root())
    return _by_node[runtime]


def new_root() -> Path:
    """Returns an unused folder for the next node's files."""
    return _SCRATCH / str(len(_by_node))


def assign(node: ambient.RunningNode, own: NodeFiles) -> None:
    """Gives a boot files that may be an earlier boot's."""
    _by_node[node], own.working_folder = own, FOLDER


@contextmanager
def real_paths(real: bool = True) -> Iterator[None]:
    before, _redirection.paused = _redirection.paused, real
    try:
        yield
    finally:
        _redirection.paused = before


def reset() -> None:
    """Removes all that nodes have written."""
    while _by_node:
        _, own = _by_node.popitem()
        own.remove()


def make_scratch() -> None:
    _SCRATCH.mkdir(mode=0o700, exist_ok=True)


def remove_scratch() -> None:
    with real_paths():
        shutil.rmtree(_SCRATCH, ignore_errors=True)


class NodeFiles:
    """Maps the paths that one node uses to real ones, in a folder of its own."""

    explains_missing_files = True

    def __init__(self, program: Program, root: Path) -> None:
        self.working_folder = FOLDER
        self.opened: WeakSet[io.IOBase] = WeakSet()
        self._program, self._root = program, root
        self._has_written = False
        self._sought: set[str] = set()
        self._copied: set[str] = set()
        self._new_copies: dict[str, Path] = {}

    def absolute(self, path: Any) -> str:
        """Returns the path as the node knows it.

        A backslash divides it too, as it does on Windows.
        """
        name = os.path.splitdrive(os.fsdecode(path))[1].replace("\\", "/")
        return posixpath.normpath(posixpath.join(self.working_folder, name))

    def is_real(self, path: Any) -> bool:
        """Returns whether `path` is a descriptor, or a path that is not redirected."""
        if isinstance(path, int):
            return True
        name = os.fsdecode(path)
        return (
            not name
            or name in _DEVICES
            or name in self._program.names  # Tracebacks and the debugger read these.
            or any(_is_within(name, folder) for folder in (str(self._root), *_LIBRARIES))
        )

    def to_read(self, path: Any) -> str:
        """Returns the real path from which the node reads this file."""
        self._sought.add(name := self.absolute(path))
        root = self._root if self._has_written else self._unchanged_root()
        return str(root / name.lstrip("/"))

    def to_list(self, path: Any) -> str:
        return self.to_read(path)

    def to_open(self, path: Any, mode: str) -> str:
        if "r" not in mode:
            return self.to_create(path)
        real = self.to_read(path)
        return self.to_write(path) if "+" in mode else real

    def to_write(self, path: Any) -> str:
        if not self._has_written:
            self._fill(self._root)
            self._has_written = True
        return str(self._root / self.absolute(path).lstrip("/"))

    def to_create(self, path: Any) -> str:
        """Returns the real path for a new file, and makes its folder.

        An empty folder like `logs` beside a solution does not travel with it.
        """
        real = self.to_write(path)
        with real_paths(), suppress(OSError):
            Path(real).parent.mkdir(parents=True, exist_ok=True)
        return real

    def watch(self, opened: io.IOBase, raw: Any) -> None:
        """Notes a file that has been opened. `raw` is the unbuffered file inside it."""
        self.opened.add(opened)

    def note_descriptor(self, descriptor: int, path: Any) -> None:
        """Notes a file that `os.open` has opened. Only subclasses need to know."""

    def start_copy(self, path: Any, *, append: bool) -> Path | None:
        """Prepares the machine's own file at that path to get a copy of a log.

        A file that the node has looked for is its state, and must not replace the user's file.
        """
        name = self.absolute(path)
        if name in self._sought and name not in self._copied:
            return None
        with real_paths(), suppress(OSError):
            copy, home = Path(os.fsdecode(path)), Path(self._program.solution.folder)
            if self.working_folder != FOLDER or copy.is_absolute():
                copy = Path(name)
            if copy.is_relative_to(HOME):
                copy = _REAL_HOME / copy.relative_to(HOME)
            elif copy.is_relative_to(FOLDER):
                if str(home) == FOLDER or not home.is_dir():
                    return None
                copy = home / copy.relative_to(FOLDER)
            main = self._program.solution.main
            if copy.suffix != ".log" and any(
                (up / main).exists() for up in copy.absolute().parents
            ):
                # A log never travels with a solution, so it cannot change the next verdict.
                copy = copy.with_name(f"{copy.name}.log")
            if _is_within(name, FOLDER, "/"):
                copy.parent.mkdir(parents=True, exist_ok=True)
            if not copy.exists():
                self._new_copies[name] = copy
            copy.open("ab" if append else "wb").close()
            self._copied.add(name)
            return copy
        return None

    def drop_copy(self, path: Any) -> None:
        """Removes the machine's copy of a file that the node has removed, as it was no log."""
        if copy := self._new_copies.pop(self.absolute(path), None):
            with real_paths(), suppress(OSError):
                copy.unlink()

    def remove(self) -> None:
        for file in list(self.opened):
            with suppress(OSError, ValueError):
                file.close()
        if self._has_written:
            self._has_written = False
            with real_paths():
                shutil.rmtree(self._root, ignore_errors=True)

    def _unchanged_root(self) -> Path:
        global _unchanged_for
        if _unchanged_for is not self._program:
            self._fill(_UNCHANGED)
            _unchanged_for = self._program
        return _UNCHANGED

    def _fill(self, root: Path) -> None:
        with real_paths():
            make_scratch()
            shutil.rmtree(root, ignore_errors=True)
            for folder in (HOME, "/tmp"):
                (root / folder.lstrip("/")).mkdir(parents=True)
        self._write_program(root)

    def _write_program(self, root: Path) -> None:
        with real_paths():
            for name, data in self._program.solution.files.items():
                if ".." not in (file := Path(FOLDER.lstrip("/"), name)).parts and not file.anchor:
                    (root / file).parent.mkdir(parents=True, exist_ok=True)
                    (root / file).write_bytes(data)


def _is_within(path: str, folder: str, separator: str = os.sep) -> bool:
    return path == folder or path.startswith(folder + separator)
