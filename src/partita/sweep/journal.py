"""Stores results by key, one JSON line each. A line that a kill has cut short is skipped."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import msgspec

from partita.sweep.result import Result

FORMAT = 1


@dataclass(frozen=True, slots=True)
class _Line:
    format: int
    key: str
    result: Result


class Journal:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.results: dict[str, Result] = {}
        file.seek(0)
        text = b"\n"
        for text in file:
            with suppress(ValueError):
                line = msgspec.json.decode(text, type=_Line)
                if line.format == FORMAT:
                    self.results[line.key] = line.result
        if not text.endswith(b"\n"):
            file.write(b"\n")

    def has(self, key: str) -> bool:
        """Whether the run is made. One that the machine spoilt is still to be made."""
        return key in self.results and not self.results[key].spoilt

    def add(self, key: str, result: Result) -> None:
        self.results[key] = result
        self._file.write(msgspec.json.encode(_Line(FORMAT, key, result)) + b"\n")
        self._file.flush()
