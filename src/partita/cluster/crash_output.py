"""Finds the cause of a crash, and its line, in what a process wrote last."""

import re
from pathlib import PurePosixPath

from partita.model.setup import Solution
from partita.model.trace import Frame
from partita.node.program import Program

_STACK_PLACE = re.compile(r'([\w.-]{1,100})(?::|", line )(\d{1,9})')
_STACK_CHARS = 4_000
_CAUSE = re.compile(r'^(panic: |fatal error: |thread .* panicked|Exception in thread ").*', re.M)


def last_line(words: str) -> str:
    return (words.strip().splitlines() or ["no message"])[-1][:300]


def cause_in(words: str) -> str:
    """Returns the line that heads a stack of Go, Rust or Java, or else the last line."""
    return found[0][:300] if (found := _CAUSE.search(words)) else last_line(words)


def own_line(solution: Solution, words: str) -> tuple[Frame, ...]:
    """Returns the innermost line of the solution that the output names, if any.

    A stack after its cause has the innermost line first. Python's, before it, has it last.
    """
    files = {PurePosixPath(name).name: name for name in solution.files}
    cause = _CAUSE.search(words)
    places = _STACK_PLACE.findall(words[cause.start() :] if cause else words[-_STACK_CHARS:])
    own = [(files[file], int(line)) for file, line in places if file in files]
    return tuple(Program(solution).frame(*place) for place in (own[:1] if cause else own[-1:]))
