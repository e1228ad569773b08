"""Writes CSV that a spreadsheet can safely open."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO

BOM = "\ufeff"
FORMULA = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """Escapes a cell that begins like a formula, which a spreadsheet would run."""
    cell = " ".join(cell.split())
    return f"'{cell}" if cell.startswith(FORMULA) else cell


def csv_bytes(
    rows: Iterable[Sequence[object]], *, bom: bool, delimiter: str = ",", newline: str = "\r\n"
) -> bytes:
    text = StringIO()
    if bom:
        text.write(BOM)
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(rows)
    return text.getvalue().encode()
