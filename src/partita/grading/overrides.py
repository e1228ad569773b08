"""Reads the instructor's own scores, which stand whatever a later run finds."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from partita.grading.archives import split_name
from partita.grading.points import format_points, parse_points
from partita.grading.sheets import read_table
from partita.grading.students import Directory, Student
from partita.model.errors import InputError
from partita.report.csv_file import csv_bytes

TEMPLATE = csv_bytes([["student", "score", "reason", "file"]], bom=True)
"""With the BOM, Excel and Notepad save it as UTF-8."""
_COLUMNS = {
    "student": ("student", "name", "folder", "id", "group"),
    "score": ("score", "points", "grade"),
    "reason": ("reason", "comment", "note"),
    "file": ("file",),
}


@dataclass(frozen=True)
class Override:
    score: float
    reason: str


@dataclass(frozen=True)
class Overrides:
    """What overrides.csv says, by student's folder."""

    scores: dict[str, Override]
    files: dict[str, set[str]]
    """Which of several solutions was meant."""


def read_overrides(path: Path, students: Sequence[Student], most: float) -> Overrides:
    """Reads overrides.csv. A student's own score goes before their group's."""
    own: dict[str, Override] = {}
    shared: dict[str, Override] = {}
    directory, files = Directory(students), defaultdict(set)
    for row in read_table(path, _COLUMNS, [("student",), ("score", "file")]).rows:
        cells = row.cells
        try:
            _refuse_shifted_cells(cells)
            named = directory.find(cells["student"])
            if cells["file"]:
                for student in named:
                    files[student.folder].add("/".join(split_name(cells["file"])))
                if not cells["score"]:
                    continue
            override = Override(parse_points(cells["score"]), cells["reason"])
            if override.score > most:
                raise ValueError(f"{cells['score']} is more than the {format_points(most)} points.")
            if not override.reason:
                raise ValueError("give a reason. The student will see it.")
            scores = own if len(named) == 1 else shared
            for student in named:
                if scores.setdefault(student.folder, override) != override:
                    raise ValueError(f"{student.shown} already has an override. Keep one.")
        except (ValueError, InputError) as error:
            raise InputError(f"{row.place}: {error}".strip()) from None
    return Overrides(shared | own, dict(files))


def _refuse_shifted_cells(cells: dict[str, str]) -> None:
    """Refuses a row in which a stray comma has moved text into the next column."""
    advice = "Put a score or a reason that holds a comma in double quotes."
    if cells["reason"].isdecimal():
        raise ValueError(f"the reason is only the number {cells['reason'][:40]}. {advice}")
    if cells["file"] and not re.search(r"(\.py|dockerfile)$", cells["file"], re.IGNORECASE):
        raise ValueError(f"{cells['file'][:60]!r} is not a .py file or a Dockerfile. {advice}")
