"""Decides from a process's last output whether the solution or the machine ended it."""

import re

from partita.cluster.crash_output import cause_in, last_line, own_line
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


def diagnose_exit(solution: Solution, seat: int, words: str) -> NodeExit:
    if memory := _MEMORY.search(words):
        return NodeExit(seat, Blame("exit", f"the solution {memory[1]}"), memory[1])
    status = _STATUS.search(words)
    words = storable(words[: status.start()] if status else words)
    explanation = f"was ended from outside, or ran out of memory ({last_line(words)})"
    if not (solution.plain or solution.program):
        return NodeExit(seat, from_crash_dump(Program(solution), words), explanation)
    if not status or int(status[1]) in _KILLED:
        return NodeExit(seat, None, explanation)
    if place := _PLACE.fullmatch(last_line(words)):
        frames = (Frame(place[1], int(place[2])),)
        return NodeExit(seat, Blame("exception", place[3], frames), explanation)
    message = f"the node's process ended with status {status[1]}: {cause_in(words)}"
    return NodeExit(seat, Blame("exit", message, own_line(solution, words)), explanation)
