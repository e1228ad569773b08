"""Stores one student's grade, with all that is needed to defend it. This is a stored format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from partita.grading.marks import Flaw, Mark
from partita.grading.overrides import Override
from partita.grading.points import format_points
from partita.grading.resubmissions import SubmissionHistory
from partita.grading.senders import Sender
from partita.grading.students import Student

FORMAT = 1
Status = Literal[
    "pending", "review", "refused", "ambiguous", "graded", "no-solution", "missing", "overridden"
]
UNDECIDED: tuple[Status, ...] = ("pending", "review", "refused", "ambiguous")
"""These have no score. The first that any part has is the student's."""


@dataclass(frozen=True)
class PartGrade:
    name: str
    algorithm: str
    points: float
    status: Status
    score: float | None = None
    note: str = ""
    file: str = ""
    passed_over: tuple[str, ...] = ()
    copies_reference: bool = False
    seeds: tuple[int, ...] = ()
    result: str = ""
    """The name under which its exam is kept."""
    graded_at: str = ""
    marks: tuple[Mark, ...] = ()
    flaw: Flaw | None = None
    """Without its counterexample, which the exam has."""
    program: bool = False
    """Its solution is an ordinary gRPC program."""


def total(parts: Sequence[PartGrade]) -> float | None:
    """Adds up the parts' scores. Returns None while any part has none."""
    if any(part.score is None for part in parts):
        return None
    return round(sum(part.score or 0 for part in parts), 6)


@dataclass(frozen=True)
class Record:
    format: int
    student: Student
    parts: tuple[PartGrade, ...]
    sha256: str
    """The hash of the unpacked files' names and contents. Empty if there are none."""
    versions: Mapping[str, str]
    venue: str
    sent: bool = True
    """The student sent something."""
    shared_from: str = ""
    group_differs: bool = False
    earlier: bool = False
    """It came in an earlier download."""
    replaced_score: float | None = None
    """The best of the submissions that this one has replaced."""
    override: Override | None = None
    sender: Sender | None = None
    """As the download named them. Release 0.1.0 stored neither this nor the history."""
    history: SubmissionHistory | None = None
    newer_than_worksheet: bool = False
    """It replaced a submission after Moodle's worksheet was given."""
    newer_than_override: bool = False
    """It replaced a submission after its override was written."""
    doubt: str = ""
    """Why it is not certain that this is the work to be graded."""
    withheld: str = ""
    """Why the score is left out of the platform's import file."""

    @property
    def max_score(self) -> float:
        return round(sum(part.points for part in self.parts), 6)

    @property
    def own_score(self) -> float | None:
        return total(self.parts)

    @property
    def score(self) -> float | None:
        return self.override.score if self.override else self.own_score

    @property
    def status(self) -> Status:
        order: tuple[Status, ...] = (*UNDECIDED, "graded", "no-solution", "missing")
        own = min((part.status for part in self.parts), key=order.index)
        return "overridden" if self.override else own

    @property
    def flags(self) -> list[str]:
        score, before = self.own_score, self.replaced_score
        others = [file for part in self.parts for file in part.passed_over]
        guess = self.sender.other_name if self.sender and not self.student.aliases else ""
        raised = {
            "copy of the reference": any(part.copies_reference for part in self.parts),
            f"not exported: {self.withheld}": bool(self.withheld),
            self.doubt: self.doubt not in ("", self.withheld),
            "not on the roster": self.student.unlisted,
            f"the student could be {guess}": bool(guess),
            f"newer work than the override scores {format_points(score)}": self.newer_than_override,
            "group's submissions differ": self.group_differs,
            f"also sent {' and '.join(others[:3])}": bool(others),
            f"replaces a submission that scored {format_points(before)}": (
                score is not None and score < (before or 0)
            ),
        }
        return [flag for flag, up in raised.items() if up]

    @property
    def note(self) -> str:
        if self.override:
            return self.override.reason
        said = {p.name: p.note or (p.flaw.briefly() if p.flaw else "") for p in self.parts}
        notes = [f"{name}: {text}" for name, text in said.items() if text]
        if len(set(said.values())) == 1:
            notes = list(filter(None, set(said.values())))
        if self.shared_from:
            notes.insert(0, f"sent by {self.shared_from}")
        if self.earlier:
            notes.append("from an earlier download")
        return "; ".join(notes)

    @property
    def needs_a_look(self) -> bool:
        return self.status in (*UNDECIDED[1:], "no-solution") or bool(self.flags)

    def without_work(self, status: Status, note: str) -> "Record":
        score = None if status in UNDECIDED else 0
        parts = (PartGrade(p.name, p.algorithm, p.points, status, score, note) for p in self.parts)
        return replace(self, parts=tuple(parts), sha256="", shared_from="")
