"""Reads the export of Canvas's gradebook, and writes the file for its import."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from partita.grading.names import plain
from partita.grading.points import format_points
from partita.grading.roster import is_canvas_export, is_points_row, read_class_table
from partita.grading.titles import compare_titles
from partita.report.csv_file import as_text, csv_bytes

_ASSIGNMENT = re.compile(r"(?P<title>.*?) ?\((?P<id>\d+)\)")
NO_EXPORT = (
    "Importing canvas.csv replaces its students' grades. To spare those that are excused or were "
    "entered by hand, give the gradebook's export as --roster."
)


@dataclass(frozen=True)
class Column:
    """What is known of the assignment's column in the gradebook."""

    heading: str
    grades: dict[str, str] = field(default_factory=dict)
    """The grades that it already holds, by user id."""
    points: str = ""
    problem: str = ""
    """Why no grade can be imported."""
    remark: str = ""
    id: str = ""
    """Canvas's id of the assignment, if one column has its title."""


def holds_grades(path: Path) -> bool:
    """Says whether a roster is a gradebook export with assignments in it."""
    table = read_class_table(path)
    return is_canvas_export(table) and any(map(_ASSIGNMENT.fullmatch, table.headings))


def read_column(path: Path, title: str) -> Column:
    """Finds the column that is headed by the title, with or without the assignment's id.

    If there is none, Canvas asks which assignment is meant. The grades of all that it could be
    are then taken to be in the column.
    """
    table = read_class_table(path)
    titles = {
        at: match["title"] if (match := _ASSIGNMENT.fullmatch(heading)) else heading
        for at, heading in enumerate(table.headings)
    }
    spelled = normalize("NFKC", title)
    found = [at for at in titles if spelled in (table.headings[at], titles[at])] or [
        at for at in titles if compare_titles(title, titles[at]) == "same"
    ]
    assignments = [at for at in titles if titles[at] != table.headings[at]]
    near = found or [at for at in assignments if _resembles(title, titles[at])]
    grades, points = {}, ""
    for row in table.rows:
        held = next(filter(None, (row.every_cell[at] for at in near)), "")
        if is_points_row(row):
            points = held
        else:
            grades[row.cells["id"].removesuffix(".0")] = held
    listed = " or ".join(table.headings[at] for at in near[:4])
    if len(found) == 1:
        heading = table.headings[found[0]]
        match = _ASSIGNMENT.fullmatch(heading)
        return Column(heading, grades, points, id=match["id"] if match else "")
    if found:
        return Column(title, problem=f"it could be {listed}: make one of those the title")
    if not assignments:
        return Column(title, remark=NO_EXPORT)
    remark = f"The gradebook has no column {title}, so Canvas will ask which assignment it is."
    return Column(title, grades, remark=f"{remark} Is its title {listed}?" if near else remark)


def _resembles(title: str, other: str) -> bool:
    """Says whether the titles could be one assignment's, as `Lab 1` and `Lab 1: rings` could."""
    relation = compare_titles(title, other)
    if relation == "reworded":
        number = re.search(r"\d+", title)
        same_number = bool(number and number[0] in re.findall(r"\d+", other)[:1])
        same_start = plain(title)[:3] == plain(other)[:3]
        within = plain(title) in plain(other) or plain(other) in plain(title)
        return within or (same_number and same_start)
    return relation != "renumbered"


def import_file(heading: str, rows: Iterable[tuple[str, str, float]]) -> bytes:
    """Writes each name, id and score. A Points Possible row would change the assignment."""
    lines = [[as_text(name), id, "", format_points(score)] for name, id, score in rows]
    return csv_bytes([["Student", "ID", "Section", as_text(heading)], *lines], bom=False)
