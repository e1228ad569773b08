"""Whose fault it is that a node's process has ended, from the last that it wrote."""

import re
from pathlib import PurePosixPath

from partita.cluster.wire import Death
from partita.model.setup import Solution
from partita.model.trace import Blame, Frame
from partita.node.blame import from_last_words
from partita.node.log import storable
from partita.node.program import Program

STATUS_LINE = "\n(exit status {})"
"""Ends the last words of a container."""
OUT_OF_MEMORY = "\n(it used more than its {} MiB of memory)"
"""Takes its place if the container went past a limit."""
_STATUS = re.compile(r"\n\(exit status (\d+)\)\Z")
_MEMORY = re.compile(r"\n\(it (used more than its \d+ MiB of memory)\)\Z")
_KILLED = (137, 143)
_PLACE = re.compile(r"(\S+):(\d{1,9}): (.*)")
_STACK_PLACE = re.compile(r'([\w.-]{1,100})(?::|", line )(\d{1,9})')
_STACK_CHARS = 4_000
_CAUSE = re.compile(r"^(panic: |fatal error: |thread .* panicked|Exception in thread ).*", re.M)


def examine(solution: Solution, seat: int, words: str) -> Death:
    if memory := _MEMORY.search(words):
        return Death(seat, Blame("exit", f"the solution {memory[1]}"), memory[1])
    status = _STATUS.search(words)
    words = storable(words[: status.start()] if status else words)
    last_line = (words.strip().splitlines() or ["no message"])[-1][:300]
    explanation = f"was ended from outside, or ran out of memory ({last_line})"
    if not solution.plain:
        return Death(seat, from_last_words(Program(solution), words), explanation)
    if not status or int(status[1]) in _KILLED:
        return Death(seat, None, explanation)
    if place := _PLACE.fullmatch(last_line):
        frames = (Frame(place[1], int(place[2])),)
        return Death(seat, Blame("exception", place[3], frames), explanation)
    cause = found[0][:300] if (found := _CAUSE.search(words)) else last_line
    message = f"the node's process ended with status {status[1]}: {cause}"
    return Death(seat, Blame("exit", message, _own_line(solution, words, found)), explanation)


def _own_line(solution: Solution, words: str, cause: re.Match[str] | None) -> tuple[Frame, ...]:
    """A stack after its cause has the innermost line first. Python's, before it, has it last."""
    files = {PurePosixPath(name).name: name for name in solution.files}
    places = _STACK_PLACE.findall(words[cause.start() :] if cause else words[-_STACK_CHARS:])
    own = [(files[file], int(line)) for file, line in places if file in files]
    return tuple(Program(solution).frame(*place) for place in (own[:1] if cause else own[-1:]))
