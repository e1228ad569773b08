"""Holds a solution to its assignment's Python when it runs outside a container.

It runs on that version if the machine has or can get one. Otherwise Partita's own Python stands in,
but only for a solution in which the type checker ty finds nothing that the two treat differently.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import partita
from partita.cluster.interpreters import OWN_PYTHON, executable
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Blame, Frame
from partita.node.program import Program

_SYNTAX = "invalid-syntax"
_RULES = (
    *(_SYNTAX, "import-not-found", "missing-module-member", "missing-attribute"),
    *("unresolved-reference", "unknown-argument", "missing-argument"),
    "too-many-positional-arguments",
)
"""ty's names for what would stop a program, as against a wrong annotation."""
_COMPARISON_S = 60
_missing: dict[str, str] = {}
"""By version, why it cannot be had. A class's exams do not each try again."""


class DiffersOnPython(MachineError):
    """The solution's Python is missing, and Partita's own would treat the solution differently."""

    def __init__(self, message: str, failure: Blame | None = None) -> None:
        super().__init__(message)
        self.failure = failure
        """Set if the solution is certain not to load on its Python."""


@dataclass(frozen=True)
class _Complaint:
    rule: str
    frame: Frame
    message: str


def runnable(solution: Solution, say: Callable[[str], None] = lambda text: None) -> Solution:
    """Returns the solution with a Python that this machine has. Raises DiffersOnPython."""
    if solution.plain or not (reason := why_missing(solution.python, say)):
        return solution
    if solution.program:  # It is no module of ours to compare, and may not be Python at all.
        return replace(solution, python="")
    python = solution.python
    there, here = _complaints(solution, python), _complaints(solution, OWN_PYTHON)
    for complaint in (there[place] for place in there if place not in here):
        if complaint.rule == _SYNTAX and complaint.frame.file == solution.main:
            message = f"SyntaxError: {complaint.message}"
            failure = Blame("load-error", message, (complaint.frame,))
            raise DiffersOnPython(f"{complaint.frame}: {message}.", failure)
    for version, found, other in ((python, there, here), (OWN_PYTHON, here, there)):
        if places := [place for place in found if place not in other]:
            complaint = found[places[0]]
            raise DiffersOnPython(
                f"{complaint.frame}: on Python {version}: {complaint.message}. So only the "
                f"assignment's Python {python} can judge this solution, but {reason}"
            )
    return replace(solution, python="")


def why_missing(python: str, say: Callable[[str], None]) -> str:
    """Sets a version of Python up. Returns why that failed, or an empty text."""
    if python not in _missing:
        try:
            executable(python, say)
        except MachineError as error:
            _missing[python] = str(error)
    return _missing.get(python, "")


def stand_in_notice(python: str, say: Callable[[str], None]) -> str:
    """Sets a version up. If that fails, returns the sentences that tell the user."""
    if not (reason := why_missing(python, say)):
        return ""
    return (
        f"Python {OWN_PYTHON} stands in for the assignment's {python}, after a comparison of "
        f"syntax and library names. For an exact result: {reason}"
    )


def _complaints(solution: Solution, python: str) -> dict[tuple[str, int, int], _Complaint]:
    """Returns what ty says of the solution on that version, by file, line and column."""
    from ty import find_ty_bin

    with TemporaryDirectory(prefix="partita-") as scratch:
        for name, source in solution.files.items():
            if name.endswith(".py"):
                (file := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(source)
        (settings := Path(scratch, "ty.toml")).write_text(
            "analysis.respect-type-ignore-comments = false\nsrc.respect-ignore-files = false\n",
            encoding="utf-8",
        )
        command = [
            *(find_ty_bin(), "check", "--exit-zero", "--output-format=gitlab"),
            *(f"--config-file={settings}", f"--python-version={python}", f"--python={sys.prefix}"),
            f"--extra-search-path={Path(partita.__file__).parent.parent}",
            ".",
        ]
        try:
            done = subprocess.run(
                command, cwd=scratch, capture_output=True, check=True, timeout=_COMPARISON_S
            )
        except subprocess.SubprocessError:
            raise MachineError(f"ty could not read the solution as Python {python}.") from None
    program, found = Program(solution), {}
    for each in json.loads(done.stdout):
        name = PurePosixPath(each["location"]["path"].replace("\\", "/")).as_posix()
        if (rule := each["check_name"]) in _RULES and name in solution.files:
            begin = each["location"]["positions"]["begin"]
            message = each["description"].removeprefix(f"{rule}: ")
            frame = program.frame(name, begin["line"])
            found[name, begin["line"], begin["column"]] = _Complaint(rule, frame, message)
    return found
