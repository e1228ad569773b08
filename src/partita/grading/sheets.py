"""Reads CSV files as spreadsheets save them."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from unicodedata import normalize

from charset_normalizer import from_bytes

from partita.grading.names import plain
from partita.model.errors import InputError
from partita.model.limits import MAX_SHEET_BYTES
from partita.report.csv_file import BOM, FORMULA
from partita.report.files import os_errors_as

_TITLE_ROWS = 50
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What Excel and Notepad write, the most certain first."""


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]
    lines: list[int]
    """Where each row ends in the file."""
    delimiter: str
    bom: bool
    """Excel needs a BOM to read this text back from UTF-8, or the file had one."""
    newline: str
    first: int
    """The row that was looked for."""


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    """By the name of the column. One that the table lacks is empty."""
    every_cell: list[str]
    """In the order of the headings."""


@dataclass(frozen=True)
class Table:
    headings: list[str]
    columns: frozenset[str]
    """The names of the columns that were found."""
    rows: list[Row]


def _read_text(path: Path) -> tuple[str, bool]:
    """Returns the text of the file, and whether it was UTF-8 without a BOM."""
    with os_errors_as(f"cannot read {path}"), path.open("rb") as file:
        data = file.read(MAX_SHEET_BYTES + 1)
    if len(data) > MAX_SHEET_BYTES:
        raise InputError(f"{path} is larger than {MAX_SHEET_BYTES >> 20} MiB.")
    # Names look like noise to the library's own ranking, which takes `Иван` in UTF-8 for cp1252.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if best is None or "\0" in str(best):
        raise InputError(f"{path} is not a CSV file that can be read. Save it as CSV UTF-8.")
    return str(best).removeprefix(BOM), best.encoding in ("utf_8", "ascii") and not best.bom


def read_sheets(path: Path, is_first: Callable[[list[str]], bool], lacks: str) -> list[Sheet]:
    """Reads the file with each separator with which `is_first` knows a row, the likeliest first.

    `lacks` says what such a row takes.
    """
    text, bare_utf8 = _read_text(path)
    csv.field_size_limit(MAX_SHEET_BYTES)  # A worksheet holds whole online texts.
    newline, sheets, damage = "\r\n" if "\r\n" in text else "\n", [], ""
    for delimiter in ",;\t|":
        reader = csv.reader(
            StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            numbered = [(row, reader.line_num) for row in reader]
        except csv.Error:
            damage = (
                f" Or a double quote, by line {reader.line_num}, does not enclose a whole cell."
            )
            continue
        rows, lines = [row for row, _ in numbered], [line for _, line in numbered]
        sheets += [
            Sheet(rows, lines, delimiter, not bare_utf8, newline, first)
            for first, row in enumerate(rows[:_TITLE_ROWS])
            if is_first(row)
        ]
    if not sheets:
        raise InputError(f"{path} has no {lacks}.{damage}")
    return sorted(sheets, key=lambda sheet: -sum(map(bool, sheet.rows[sheet.first])))


def _spread(row: list[str]) -> list[str]:
    """Splits a line that is all in its first cell.

    Excel shows a file with commas that way where the separator is a semicolon.
    """
    if not row or any(row[1:]):
        return row
    return next(csv.reader([" ".join(row[0].splitlines())], skipinitialspace=True), [])


def _has_rows_in_its_separator(sheet: Sheet) -> bool:
    """Says whether some row has at least as many of the sheet's separators as it has commas."""
    rows = (row for row in sheet.rows[sheet.first + 1 :] if any(row[1:]) and "," not in row[0])
    return any(len(row) > "".join(row).count(",") for row in rows)


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], needed: Sequence[Sequence[str]]
) -> Table:
    """Reads a table with headings.

    `columns` has the headings that each column may have, the best first. A table has one column
    or more of each group that is `needed`.
    """

    def positions(row: list[str]) -> dict[str, int]:
        headings = [plain(cell) for cell in row]
        return {
            name: headings.index(found[0])
            for name, known in columns.items()
            if (found := [plain(each) for each in known if plain(each) in headings])
        }

    def is_heading(row: list[str]) -> bool:
        return all(positions(_spread(row)).keys() & set(group) for group in needed)

    def in_one_cell(sheet: Sheet) -> bool:
        return len(_spread(row := sheet.rows[sheet.first])) > 1 and not any(row[1:])

    wanted = ", ".join(" or ".join(group) for group in needed)
    sheets = read_sheets(path, is_heading, f"row of headings with {wanted}")
    # Rows may have been added with another separator than the commas between the headings.
    mixed = (each for each in sheets if in_one_cell(each) and _has_rows_in_its_separator(each))
    sheet = next(mixed, sheets[0])
    lines = list(map(_spread, sheet.rows)) if in_one_cell(sheet) else sheet.rows
    heading, rows = lines[sheet.first], []
    at = positions(heading)
    for row, line in list(zip(lines, sheet.lines, strict=True))[sheet.first + 1 :]:
        if any(cell.strip() for cell in row[len(heading) :]):
            raise InputError(
                f"{path}:{line}: this row has more cells than there are headings. "
                f"Put a cell that holds {sheet.delimiter!r} in double quotes."
            )
        every = [_cleaned(cell) for cell in row] + [""] * (len(heading) - len(row))
        cells = {name: every[position] for name, position in at.items()}
        if any(map(plain, cells.values())) and row != heading:
            rows.append(Row(f"{path}:{line}", dict.fromkeys(columns, "") | cells, every))
    return Table([normalize("NFKC", _cleaned(cell)) for cell in heading], frozenset(at), rows)


def _cleaned(cell: str) -> str:
    """Removes spare spaces, and the mark that keeps a cell from being a formula."""
    cell = " ".join(cell.split())
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA) else cell
