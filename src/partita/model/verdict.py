"""What the judge says of a run."""

from dataclasses import dataclass
from typing import Literal

from partita.model.trace import Frame

Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True, slots=True)
class Violation:
    property: str
    message: str
    events: tuple[int, ...] = ()
    """Positions in the trace that show it."""
    frames: tuple[Frame, ...] = ()
    at_end: bool = False
    """It takes the whole run to show it."""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    violations: tuple[Violation, ...] = ()
    reason: str = ""
    """Why the run was inconclusive."""
    messages: int = 0
    """Between two different nodes."""
    operations: int = 0
    """Client calls that returned."""
    worth_retrying: bool = False
    """The machine spoilt it."""
    empty: bool = False
    """Nothing came of it, good or bad."""
    overrun: float = 0.0
    """If stalls broke the bound on delay: by what factor they were too long."""
