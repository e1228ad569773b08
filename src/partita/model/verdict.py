"""Describes what the judge says of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from partita.model.trace import Frame

Verdict = Literal["pass", "fail", "inconclusive"]
Status = Literal["kept", "broken", "not-judged"]
"""What became of one property."""

NOTHING_JUDGED = "no property could be judged"


@dataclass(frozen=True, slots=True)
class Violation:
    """A property that a run broke, with the events that show it."""

    property: str
    message: str
    events: tuple[int, ...] = ()
    """Positions in the trace that show it."""
    frames: tuple[Frame, ...] = ()
    at_end: bool = False
    """It takes the whole run to show it."""


@dataclass(frozen=True, slots=True)
class Judgement:
    """The verdict on one run, and what became of each property."""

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
    properties: Mapping[str, str | None] = field(default_factory=dict)
    """Each property that the run was judged by, with the reason if it could not be judged."""

    @property
    def statuses(self) -> dict[str, Status]:
        """What became of each property. One like `exception` appears only if it is broken."""
        statuses: dict[str, Status] = {
            name: "not-judged" if reason else "kept" for name, reason in self.properties.items()
        }
        for violation in self.violations:
            statuses[violation.property] = "broken"
        return statuses

    @property
    def kept(self) -> list[str]:
        """The properties that were tested and held."""
        return [name for name, status in self.statuses.items() if status == "kept"]

    @property
    def not_judged(self) -> dict[str, str]:
        """The properties that were not tested, each with the reason."""
        statuses = self.statuses
        return {
            name: reason
            for name, reason in self.properties.items()
            if reason and statuses[name] == "not-judged"
        }

    def voided(self, reason: str) -> "Judgement":
        """Returns an inconclusive judgement of the same run, in which no property was judged."""
        properties = dict.fromkeys(self.properties, reason)
        return replace(
            self, verdict="inconclusive", violations=(), reason=reason, properties=properties
        )
