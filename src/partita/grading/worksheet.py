"""Moodle's offline grading worksheet. Its headings may be in any language."""

import re
from collections.abc import Sequence
from pathlib import Path

from partita.grading.records import Record
from partita.grading.sheets import csv_bytes, read_sheet
from partita.model.errors import InputError

_IDENTIFIER = re.compile(r"\D+?(\d+)\s*")
_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?")
_LEAST_COLUMNS = 4


def _participant(row: Sequence[str]) -> str | None:
    match = _IDENTIFIER.fullmatch(row[0]) if len(row) >= _LEAST_COLUMNS else None
    return match and match[1]


class Worksheet:
    def __init__(self, path: Path) -> None:
        self._sheet = read_sheet(
            path,
            lambda row: bool(_participant(row)) and any(map(_NUMBER.fullmatch, row[2:])),
            "rows like those of a Moodle grading worksheet with grades in points",
        )
        self._rows = {
            id: row for row in self._sheet.rows[self._sheet.first :] if (id := _participant(row))
        }
        # The grade stands before the maximum, which is the last number that every row has.
        alike = [
            column
            for column, cells in enumerate(zip(*self._rows.values(), strict=False))
            if column >= 2 and len(set(cells)) == 1 and _NUMBER.fullmatch(cells[0])
        ]
        if not alike:
            raise InputError(f"{path} has no maximum grade that is the same in every row.")
        self._most = alike[-1]

    def lacks(self, record: Record) -> bool:
        return record.student.id not in self._rows

    def filled(self, records: Sequence[Record]) -> bytes:
        """Scaled to its own maximum. Every cell stays as it is, but the grades that are decided."""
        for record in records:
            if (row := self._rows.get(record.student.id)) and record.score is not None:
                most = row[self._most]
                grade = f"{record.score / record.max_score * float(most.replace(',', '.')):.2f}"
                row[self._most - 1] = grade.replace(".", ",") if "," in most else grade
        sheet = self._sheet
        return csv_bytes(
            sheet.rows, bom=sheet.bom, delimiter=sheet.delimiter, newline=sheet.newline
        )
