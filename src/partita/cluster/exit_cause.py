"""Reads from a process's last output why it ended, at which line, and who is to blame."""

import re
from pathlib import PurePosixPath

from partita.cluster.wire import NodeExit
from partita.model.setup import Solution
from partita.model.trace import Blame, Frame
from partita.node.blame import from_crash_dump
from partita.node.log import storable
from partita.node.program import Program

STATUS_LINE = "\n(exit status {})"
"""The line that is added to the output of a container that has ended."""
OUT_OF_MEMORY = "\n(it used more than its {} MiB of memory)"
"""The line that is added instead if the container went past its limit on memory."""
_STATUS = re.compile(r"\n\(exit status (\d+)\)\Z")
_MEMORY = re.compile(r"\n\(it (used more than its \d+ MiB of memory)\)\Z")
_KILLED = (137, 143)
_PLACE = re.compile(r"(\S+):(\d{1,9}): (.*)")
_STACK_PLACE = re.compile(r'([\w.-]{1,100})(?::|", line )(\d{1,9})')
_STACK_CHARS = 4_000
_CAUSE = re.compile(r'^(panic: |fatal error: |thread .* panicked|Exception in thread ").*', re.M)


def diagnose_exit(solution: Solution, seat: int, words: str) -> NodeExit:
    if memory := _MEMORY.search(words):
        return NodeExit(seat, Blame("exit", f"the solution {memory[1]}"), memory[1])
    status = _STATUS.search(words)
    words = storable(words[: status.start()] if status else words)
    explanation = f"was ended from outside, or ran out of memory ({_last_line(words)})"
    if not (solution.plain or solution.program):
        return NodeExit(seat, from_crash_dump(Program(solution), words), explanation)
    if not status or int(status[1]) in _KILLED:
        return NodeExit(seat, None, explanation)
    if place := _PLACE.fullmatch(_last_line(words)):
        frames = (Frame(place[1], int(place[2])),)
        return NodeExit(seat, Blame("exception", place[3], frames), explanation)
    message = f"the node's process ended with status {status[1]}: {cause_in(words)}"
    return NodeExit(seat, Blame("exit", message, own_line(solution, words)), explanation)


def _last_line(words: str) -> str:
    return (words.strip().splitlines() or ["no message"])[-1][:300]


def cause_in(words: str) -> str:
    """Returns the line that heads a stack of Go, Rust or Java, or else the last line."""
    return found[0][:300] if (found := _CAUSE.search(words)) else _last_line(words)


def own_line(solution: Solution, words: str) -> tuple[Frame, ...]:
    """Returns the innermost line of the solution that the output names, if any.

    A stack after its cause has the innermost line first. Python's, before it, has it last.
    """
    files = {PurePosixPath(name).name: name for name in solution.files}
    cause = _CAUSE.search(words)
    places = _STACK_PLACE.findall(words[cause.start() :] if cause else words[-_STACK_CHARS:])
    own = [(files[file], int(line)) for file, line in places if file in files]
    return tuple(Program(solution).frame(*place) for place in (own[:1] if cause else own[-1:]))
