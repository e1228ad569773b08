"""Reads and fills in Moodle's offline grading worksheet, whose headings may be in any language."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mode

from partita.grading.names import plain
from partita.grading.roster import Member, lateness
from partita.grading.sheets import read_sheets
from partita.model.errors import InputError
from partita.report.csv_file import csv_bytes

_IDENTIFIER = re.compile(r"(?P<word>\D+?)(?P<id>\d+)\s*")
_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?\s*")


def _is_participant(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row[3:])) and bool(_IDENTIFIER.fullmatch(row[0]))


class Worksheet:
    """A worksheet, whose columns are the id, the name, some details, the grade and the maximum."""

    def __init__(self, path: Path) -> None:
        lacks = "rows like those of a Moodle grading worksheet with grades in points"
        self._sheet = read_sheets(path, _is_participant, lacks)[0]
        rows = [(row, _IDENTIFIER.fullmatch(row[0])) for row in self._sheet.rows if len(row) > 3]
        word = mode(plain(match["word"]) for row, match in rows if match and _is_participant(row))
        self._rows = {m["id"]: row for row, m in rows if m and plain(m["word"]) == word}
        # The grade stands before the maximum, which is the last number that every row has.
        alike = [
            column
            for column, cells in enumerate(zip(*self._rows.values(), strict=False))
            if column >= 2 and len(set(cells)) == 1 and _NUMBER.fullmatch(cells[0])
        ]
        if not alike:
            raise InputError(f"{path} has no maximum grade that is the same in every row.")
        self._grade = alike[-1] - 1
        self._maximum = next(iter(self._rows.values()))[alike[-1]]

    @property
    def maximum(self) -> float:
        return float(self._maximum.replace(",", "."))

    @property
    def grades(self) -> dict[str, str]:
        """The grades that it already holds, by participant."""
        return {id: row[self._grade].strip() for id, row in self._rows.items()}

    @property
    def submitters(self) -> set[str]:
        """The participants whose status, in English, says that they have submitted."""
        return {
            id
            for id, row in self._rows.items()
            if any(cell.startswith("Submitted") for cell in row[1 : self._grade])
        }

    def members(self, sender_names: Sequence[str]) -> list[Member]:
        """Lists its rows. The column of teams is the one in which the senders' names stand."""
        rows, details = self._rows.values(), range(1, self._grade)
        teams = {plain(name) for name in sender_names if "@" not in name} - {""}
        counts = {at: len(teams & {plain(row[at]) for row in rows}) for at in details}
        # With a tie the later column wins: a team of one may bear its member's name.
        column = max(reversed(details), key=counts.__getitem__, default=1)
        members = []
        for id, row in self._rows.items():
            cells = [" ".join(cell.split()) for cell in row[: self._grade]]
            said = {lateness(cell) for cell in cells[1:]} - {None}
            emails = [cell for cell in cells[2:] if "@" in cell]
            members.append(
                Member(
                    cells[1] if len(cells) > 2 and cells[1] else cells[0],
                    group=cells[column] if column > 1 and counts[column] else "",
                    late=any(said) if said else None,
                    aliases=(cells[0], *emails),
                    participant=id,
                    listed=False,
                )
            )
        return members

    def filled(self, grades: Mapping[str, float]) -> bytes:
        """Returns the file with these participants' grades, and every other cell as it was."""
        rows, ids = [], {row[0]: id for id, row in self._rows.items()}
        for row in map(list, self._sheet.rows):
            if row and (id := ids.get(row[0], "")) in grades:
                grade = f"{grades[id]:.2f}"
                row[self._grade] = grade.replace(".", ",") if "," in self._maximum else grade
            rows.append(row)
        sheet = self._sheet
        return csv_bytes(rows, bom=sheet.bom, delimiter=sheet.delimiter, newline=sheet.newline)
