"""A solution's compiled files, and the way from Python's frames back to its lines."""

import os
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any

from partita.model.setup import Solution
from partita.model.trace import Frame

_MAX_FRAMES = 12


class Program:
    """Shared by all nodes of a process. It holds code, and nothing that a node can change."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.paths = {name: f"{solution.folder}{os.sep}{name}" for name in solution.files}
        self.names = {path: name for name, path in self.paths.items()}
        self.modules = {
            name[: -len(".py")].removesuffix("/__init__").replace("/", "."): name
            for name in sorted(solution.files)
        }
        """Each file by its dotted name."""
        self.packages = {
            ".".join(name.split("/")[:end])
            for name in solution.files
            for end in range(name.count("/") + 1)
        }
        self.vetted = False
        self.libraries: frozenset[str] | None = None
        """If set, all that it may import from outside."""
        self._code: dict[str, CodeType] = {}

    def code(self, name: str) -> CodeType:
        if name not in self._code:
            source = self.solution.files[name]
            self._code[name] = compile(source, self.paths[name], "exec", dont_inherit=True)
        return self._code[name]

    def frame(self, name: str, line: int, function: str = "") -> Frame:
        lines = self.solution.files[name].splitlines()
        text = lines[line - 1].decode("utf-8-sig", "replace") if 0 < line <= len(lines) else ""
        return Frame(name, line, function, text.strip()[:200])

    def frames(self, stack: Iterable[tuple[FrameType, int]]) -> tuple[Frame, ...]:
        """The solution's own part of a stack, in the same order."""
        own = [(f.f_code, line) for f, line in stack if f.f_code.co_filename in self.names]
        return tuple(
            self.frame(self.names[code.co_filename], line or code.co_firstlineno, code.co_name)
            for code, line in own[-_MAX_FRAMES:]
        )

    def definition(self, function: Any) -> tuple[Frame, ...]:
        """Where a function of the solution begins; nothing for any other value."""
        code = getattr(function, "__code__", None)
        if code is None or code.co_filename not in self.names:
            return ()
        return (self.frame(self.names[code.co_filename], code.co_firstlineno, code.co_name),)

    def where(self, frame: FrameType | None) -> str:
        """The innermost line of the solution that led to `frame`."""
        while frame:
            if name := self.names.get(frame.f_code.co_filename):
                return f"{name}:{frame.f_lineno}"
            frame = frame.f_back
        return ""
