"""The instructor's own scores, which stand whatever a later run finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from partita.grading.points import format_points, parse_points
from partita.grading.roster import Index
from partita.grading.sheets import plain, read_table
from partita.grading.students import Student
from partita.model.errors import InputError, suggest

TEMPLATE = b"student,score,reason\r\n"
_COLUMNS = {
    "student": ("student", "name", "folder", "id", "group"),
    "score": ("score", "points", "grade"),
    "reason": ("reason", "comment", "note"),
}


@dataclass(frozen=True)
class Override:
    score: float
    reason: str


class Directory:
    """Finds students as an instructor names them."""

    def __init__(self, students: Sequence[Student]) -> None:
        self._students = students
        self._people = Index([each.folder, each.name, each.id, *each.aliases] for each in students)
        self._groups = Index([e.group, f"group {e.group}"] if e.group else [] for e in students)

    def find(self, name: str) -> list[Student]:
        """One student, or all of a group."""
        found = [self._students[at] for at in self._people.find(name)]
        if len(found) > 1:
            found = [each for each in found if each.folder == name] or found
        if len(found) > 1:
            raise InputError(f"{name} could be {' or '.join(e.folder for e in found[:4])}.")
        group = [self._students[at] for at in self._groups.find(name)]
        if group and any(each.group == "" or plain(each.name) != plain(name) for each in found):
            raise InputError(f"{name} could be {found[0].folder}, or `group {name}`.")
        if group or found:
            return group or found
        names = [each.name for each in self._students]
        hint = suggest(name, names)
        raise InputError(f"there is no student {name[:100]}. {hint if len(hint) < 200 else ''}")


def read_overrides(path: Path, students: Sequence[Student], most: float) -> dict[str, Override]:
    """By student's folder."""
    overrides: dict[str, Override] = {}
    directory = Directory(students)
    for place, cells in read_table(path, _COLUMNS, [("student",), ("score",), ("reason",)]):
        try:
            override = Override(parse_points(cells["score"]), " ".join(cells["reason"].split()))
            if override.score > most:
                raise ValueError(f"{cells['score']} is more than the {format_points(most)} points.")
            if not override.reason:
                raise ValueError("give a reason. The student will see it.")
            for student in directory.find(cells["student"]):
                if overrides.setdefault(student.folder, override) != override:
                    raise ValueError(f"{student.name} already has an override. Keep one.")
        except (ValueError, InputError) as error:
            raise InputError(f"{place}: {error}".strip()) from None
    return overrides
