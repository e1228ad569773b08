"""Compiles a solution's files, and maps Python's frames back to its lines."""

import ast
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath
from types import CodeType, FrameType
from typing import Any, NamedTuple

from partita.model.setup import Solution
from partita.model.trace import Frame
from partita.node.instrument import instrument

FOLDER = "/lab"
"""Where a node sees its solution, on every machine."""

_MAX_FRAMES = 12


class Source(NamedTuple):
    """Where a module of the solution is, below the solution's folder."""

    file: str | None
    """None for a package with no `__init__.py`."""
    folder: str | None
    """None unless it is a package."""


class Program:
    """A solution's code, which all nodes of a process share and none can change."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.paths = {
            name: f"{solution.folder}{os.sep}{name}"
            for name in solution.files
            if solution.plain or name.endswith(".py") or name == solution.main
        }
        """The files that hold code, with the names that Python's frames give them."""
        self.names = {path: name for name, path in self.paths.items()}
        self.main_module = solution.main[: -len(".py")].replace(".", "_")
        self.node_name = ""
        """The name of the node's class in the main module, once a boot has found it."""
        self.notice = ""
        """What each boot logs about the choice of that class."""
        self._folders = {
            "/".join(name.split("/")[:end])
            for name in self.paths
            for end in range(1, name.count("/") + 1)
        }
        self._code: dict[str, CodeType] = {}

    @cached_property
    def in_folder(self) -> set[str]:
        """The paths at which a node sees its files, and the folders that hold them."""
        paths = [PurePosixPath(FOLDER, name) for name in self.solution.files]
        return {str(each) for path in paths for each in (path, *path.parents[:-1])}

    def find(self, module: str, folders: Iterable[str]) -> Source | None:
        """Looks for a module, whose name has no dot, in those folders as Python would."""
        bare_folder = None
        for folder in folders:
            stem = f"{folder}/{module}" if folder else module
            if f"{stem}/__init__.py" in self.paths:
                return Source(f"{stem}/__init__.py", stem)
            if f"{stem}.py" in self.paths:
                return Source(f"{stem}.py", stem if stem in self._folders else None)
            if stem in self._folders:
                bare_folder = bare_folder or Source(None, stem)
        return bare_folder

    def tree(self, name: str) -> ast.Module:
        return ast.parse(self.solution.files[name], self.paths[name])

    def code(self, name: str) -> CodeType:
        if name not in self._code:
            tree = instrument(self.tree(name))
            self._code[name] = compile(tree, self.paths[name], "exec", dont_inherit=True)
        return self._code[name]

    def frame(self, name: str, line: int, function: str = "") -> Frame:
        lines = self.solution.files[name].splitlines()
        text = lines[line - 1].decode("utf-8-sig", "replace") if 0 < line <= len(lines) else ""
        return Frame(name, line, function, text.strip()[:200])

    def frames(self, stack: Iterable[tuple[FrameType, int]]) -> tuple[Frame, ...]:
        """Returns the solution's own part of a stack, in the same order."""
        own = [(f.f_code, line) for f, line in stack if f.f_code.co_filename in self.names]
        return tuple(
            self.frame(self.names[code.co_filename], line or code.co_firstlineno, code.co_name)
            for code, line in own[-_MAX_FRAMES:]
        )

    def definition(self, function: Any) -> tuple[Frame, ...]:
        """Returns the line where a solution's function begins, or nothing for other values."""
        code = getattr(function, "__code__", None)
        if code is None or code.co_filename not in self.names:
            return ()
        return (self.frame(self.names[code.co_filename], code.co_firstlineno, code.co_name),)

    def where(self, frame: FrameType | None) -> str:
        """Returns the innermost line of the solution that led to `frame`."""
        while frame:
            if name := self.names.get(frame.f_code.co_filename):
                return f"{name}:{frame.f_lineno}"
            frame = frame.f_back
        return ""
