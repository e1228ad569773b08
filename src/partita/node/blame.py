"""Says what a solution did wrong, in terms of its own lines."""

import re
from collections.abc import Iterable, Mapping
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any

from partita.model.limits import MAX_STEP_CPU_S
from partita.model.trace import Blame, Frame
from partita.node.log import storable
from partita.node.node_class import LoadError
from partita.node.program import Program

_DUMPED_FRAME = re.compile(r'^ +File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
NEVER_YIELDS = (
    f"this code ran for {MAX_STEP_CPU_S:g}s without giving way. A loop that waits must await "
    "inside, or no message can arrive"
)


def describe(
    error: BaseException,
    program: Program,
    culprit: Any = None,
    handlers: Mapping[str, Any] | None = None,
    *,
    loading: bool = False,
) -> Blame:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, LoadError):
        return Blame("load-error", str(error), error.frames)
    frames = program.frames(walk_tb(error.__traceback__)) or program.definition(culprit)
    if isinstance(error, SystemExit):
        return exited(error.code, frames)
    message = f"{type(error).__name__}: {_text(error)}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename in program.names:
        frames += (program.frame(program.names[error.filename], error.lineno or 1),)
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, NotImplementedError) and (stubs := _stubs(program, handlers or {})):
        message = f"not written yet: {', '.join(stubs)}"
    if loading:
        return Blame("load-error", message, frames or (program.frame(program.solution.main, 1),))
    return Blame("exception", message, frames)


def exited(status: object, frames: tuple[Frame, ...]) -> Blame:
    return Blame("exit", f"the node ended its own process, with status {status or 0}", frames)


def stack(program: Program, frame: FrameType) -> tuple[Frame, ...]:
    return program.frames(reversed(list(walk_stack(frame))))


def from_crash_dump(program: Program, output: str) -> Blame | None:
    """Reads the stack that faulthandler dumped as a process died.

    Returns None if the solution is not on it.
    """
    fatal = re.findall(r"Fatal (?:Python error|exception): (.*)", output)
    by_escaped_path = {
        path.encode("ascii", "backslashreplace").decode(): name
        for path, name in program.names.items()
    }
    frames = [
        program.frame(by_escaped_path[path], int(line), function)
        for path, line, function in reversed(_DUMPED_FRAME.findall(output))
        if path in by_escaped_path
    ]
    if not frames:
        return None
    if fatal:
        return Blame("exit", f"the node's process died: {fatal[-1]}", tuple(frames))
    return Blame("endless-loop", NEVER_YIELDS, tuple(frames))


def wrong_message(verb: str, message: object, known: Iterable[str]) -> str:
    if isinstance(message, type):
        return f"{verb} needs a message, not its class. Write {message.__name__}()"
    descriptor = getattr(message, "DESCRIPTOR", None)
    given = descriptor.full_name if descriptor else f"{message!r:.60}"
    return f"cannot {verb} {given}. This algorithm can {verb}: {', '.join(known) or 'nothing'}"


def _text(error: BaseException) -> str:
    try:
        return storable(str(error)[:1000])
    except Exception:
        return "(its __str__ fails too)"


def _stubs(program: Program, handlers: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} (line {frames[0].line})"
        for name, handler in handlers.items()
        if (frames := program.definition(handler))
        and "NotImplementedError" in handler.__code__.co_names
    ]
